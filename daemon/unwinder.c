#include "daemon/unwinder.h"

#include <linux/perf_event.h>

#include "daemon/unwind_step.h"

/* The largest copy of a stack holds this many of the smallest frames. */
enum {
	MAX_FRAMES = 4096
};
#define COMPLETE LOSS_CAUSES

struct chain {
	const uint64_t *addresses;
	size_t count;
};

struct walk {
	struct unwinder *unwinder;
	const struct record *record;
	struct process *process;
	struct chain kernel, user;
	bool chain_is_full;
	enum loss_cause end;
};

void unwinder_deinit(struct unwinder *unwinder)
{
	vector_free(&unwinder->rules);
	vector_free(&unwinder->frames);
}

static void split_chain(struct walk *walk)
{
	const struct sampled_stack *stack = walk->record->sample.stack;
	struct chain other = {0}, *current = &other;
	for (const uint64_t *entry = stack->chain; entry < stack->chain + stack->chain_length;
	     entry++) {
		if (*entry < (uint64_t)PERF_CONTEXT_MAX) {
			current->count++;
			continue;
		}
		current = *entry == (uint64_t)PERF_CONTEXT_KERNEL ? &walk->kernel
			  : *entry == (uint64_t)PERF_CONTEXT_USER ? &walk->user
								  : &other;
		*current = (struct chain){entry + 1, 0};
	}
	walk->chain_is_full = walk->kernel.count + walk->user.count >= walk->unwinder->chain_limit;
}

/* Adds the frame of a user address, or ends the walk if that is in no code. */
static struct error *add_user_frame(struct walk *walk, uint64_t address, uint32_t *frame)
{
	struct unwinder *unwinder = walk->unwinder;
	TRY(place_user_address(unwinder->placer, walk->process, address, walk->record->time,
			       frame));
	if (*frame)
		return vector_push(&unwinder->frames, *frame);
	walk->end = LOSS_STACK_BAD_ADDRESS;
	return NULL;
}

/* With no unwind data, *rule is that of a frame pointer if that is a fair guess. */
static struct error *find_rule(const struct walk *walk, uint32_t number,
			       const struct unwind_rule **rule)
{
	struct unwinder *unwinder = walk->unwinder;
	const struct unwind_arch *arch = walk->record->sample.stack->arch;
	TRY(vector_extend_to(&unwinder->rules, (size_t)number + 1));
	struct unwind_rule *known = &unwinder->rules.items[number];
	*rule = known;
	if (known->kind != RULE_UNSET && known->kind != RULE_MISSING)
		return NULL;
	const struct batch_frame *frame = tally_frame_at(unwinder->placer->tally, number);
	const struct live_image *image = images_at(unwinder->placer->images, frame->image);
	if (known->kind == RULE_UNSET)
		*known = unwind_table_rule(image->unwind, arch, frame->address);
	if (known->kind == RULE_MISSING &&
	    (image->source.kind == IMAGE_ANONYMOUS || !unwinder->trusts_only_unwind_data))
		*rule = &arch->in_frame;
	return NULL;
}

/* A caller's frame is put inside its call: the return address may be in the next function. */
static struct error *follow_chain(struct walk *walk)
{
	uint32_t frame = 1;
	for (size_t i = 1; frame && i < walk->user.count && walk->user.addresses[i]; i++)
		TRY(add_user_frame(walk, walk->user.addresses[i] - 1, &frame));
	if (frame && walk->chain_is_full)
		walk->end = LOSS_STACK_TOO_DEEP;
	/* Where a longer chain ends, we cannot tell why. But nothing runs with no caller at all. */
	else if (walk->user.count == 1)
		walk->end = LOSS_STACK_BAD_ADDRESS;
	return NULL;
}

/* Past the copy, the kernel's chain is good for as long as each function is known to be on it. */
static struct error *continue_by_chain(struct walk *walk, const struct unwind_state *state,
				       const struct unwind_rule *rule)
{
	size_t links;
	uint32_t frame = 1;
	if (unwind_find_link(state, &links)) {
		for (size_t i = links + 1; frame && i < walk->user.count &&
					   rule_keeps_frame_pointer(state->stack->arch, rule);
		     i++) {
			TRY(add_user_frame(walk, walk->user.addresses[i] - 1, &frame));
			if (frame)
				TRY(find_rule(walk, frame, &rule));
		}
	}
	walk->end = rule->kind == RULE_ROOT ? COMPLETE : LOSS_STACK_TOO_LARGE;
	return NULL;
}

/*
 * For code with no unwind data, such as arm64's vDSO. A link register that points into another
 * mapping was set by the caller, and the frame pointer would skip that unless it leads there too.
 */
static bool is_frameless_leaf(const struct walk *walk, const struct unwind_state *state)
{
	const struct unwind_arch *arch = state->stack->arch;
	struct unwind_state by_link = *state, by_frame = *state;
	if (arch->at_entry.registers[UNWIND_IP].loads ||
	    unwind_step(&by_link, &arch->at_entry) != STEP_DONE)
		return false;
	const address_space *maps = &walk->process->maps;
	const struct mapping *caller = address_space_find(maps, by_link.values[UNWIND_IP]);
	return caller && caller != address_space_find(maps, state->values[UNWIND_IP]) &&
	       (unwind_step(&by_frame, &arch->in_frame) != STEP_DONE ||
		by_frame.values[UNWIND_IP] != by_link.values[UNWIND_IP]);
}

/* The first user frame has been added. */
static struct error *follow_rules(struct walk *walk, uint32_t frame)
{
	struct unwind_state state = unwind_begin(walk->record->sample.stack);
	__auto_type frames = &walk->unwinder->frames;
	for (bool is_caller = false; frame;) {
		const struct unwind_rule *found;
		TRY(find_rule(walk, frame, &found));
		struct unwind_rule rule = *found;
		bool is_guess = found == &state.stack->arch->in_frame;
		if (is_guess && !is_caller && is_frameless_leaf(walk, &state))
			rule = state.stack->arch->at_entry;
		if (rule.kind == RULE_SIGNAL && is_caller) {
			/* No call leads here: the handler returns to the very start of this code.
			 */
			frames->count--;
			TRY(add_user_frame(walk, state.values[UNWIND_IP], &frame));
		}
		if (rule.kind == RULE_ROOT)
			return NULL;
		bool is_usable = rule.kind == RULE_CALL || rule.kind == RULE_SIGNAL;
		enum step_result step = is_usable ? unwind_step(&state, &rule) : STEP_IMPOSSIBLE;
		size_t known = frames->count;
		if (step == STEP_BEYOND_COPY)
			TRY(continue_by_chain(walk, &state, &rule));
		/* What was taken for a frame pointer was some other number. */
		if (step == STEP_BEYOND_COPY && is_guess && frames->count == known)
			step = STEP_IMPOSSIBLE;
		if (step == STEP_IMPOSSIBLE || frames->count >= MAX_FRAMES)
			walk->end =
				step == STEP_IMPOSSIBLE ? LOSS_STACK_NO_RULE : LOSS_STACK_TOO_DEEP;
		/* With a stack of another moment, a zero is likelier to be any other word. */
		if (step == STEP_DONE && !state.values[UNWIND_IP] &&
		    walk->record->sample.is_precise)
			walk->end = LOSS_STACK_SKID;
		if (step != STEP_DONE || walk->end != COMPLETE ||
		    (!state.values[UNWIND_IP] && !is_guess))
			return NULL;
		is_caller = rule.kind != RULE_SIGNAL;
		TRY(add_user_frame(walk, state.values[UNWIND_IP] - is_caller, &frame));
		if (!frame && is_guess)
			walk->end = LOSS_STACK_NO_RULE;
	}
	return NULL;
}

static struct error *add_kernel_callers(struct walk *walk)
{
	/* The chain starts with the sample's own address. */
	for (size_t i = 1; i < walk->kernel.count && walk->kernel.addresses[i]; i++) {
		uint32_t frame;
		TRY(place_kernel_address(walk->unwinder->placer, walk->kernel.addresses[i] - 1,
					 &frame));
		TRY(vector_push(&walk->unwinder->frames, frame));
	}
	return NULL;
}

/* Whether a kernel sample has user code below it: a kernel thread's has none, nor one in exec or
 * exit. */
static bool has_user_part(const struct walk *walk, uint64_t address)
{
	struct process *process = walk->process;
	bool is_mapped = address_space_find(&process->maps, address) != NULL;
	/* An exec maps the program, the loader and the vDSO before it sets the registers. */
	bool is_starting = process->name_after_exec || process->maps.count <= 3;
	return address && (is_mapped || !is_starting);
}

static struct error *add_callers(struct walk *walk, uint32_t leaf)
{
	const struct record *record = walk->record;
	const struct sampled_stack *stack = record->sample.stack;
	bool in_kernel = record->sample.mode == MODE_KERNEL;
	uint64_t entered_at = stack->arch        ? stack->registers[UNWIND_IP]
			      : walk->user.count ? walk->user.addresses[0]
						 : 0;
	if (in_kernel) {
		TRY(add_kernel_callers(walk));
		if (walk->chain_is_full && !walk->user.count) {
			walk->end = LOSS_STACK_TOO_DEEP;
			return NULL;
		}
		if (!has_user_part(walk, entered_at))
			return NULL;
	}
	if (record->time < walk->process->maps_changed) {
		walk->end = LOSS_STACK_BAD_ADDRESS;
		return NULL;
	}
	uint32_t frame = leaf;
	if (in_kernel)
		TRY(add_user_frame(walk, entered_at, &frame));
	else if (stack->arch && entered_at != record->sample.address)
		TRY(place_user_address(walk->unwinder->placer, walk->process, entered_at,
				       record->time, &frame));
	if (!frame) {
		walk->end = LOSS_STACK_BAD_ADDRESS;
		return NULL;
	}
	return stack->arch ? follow_rules(walk, frame) : follow_chain(walk);
}

static struct error *place_cut(struct placer *placer, uint32_t *frame)
{
	return place_nowhere(placer, MODE_USER, TRUNCATED_NAME, NULL, frame);
}

/* The first frame gives way to the one that the registers or the call belong to. */
static struct error *set_precise_leaf(struct unwinder *unwinder, uint32_t top, bool may_replace_top)
{
	struct precise_leaf *leaf = &unwinder->precise_leaf;
	*leaf = (struct precise_leaf){unwinder->frames.items[0], 0, may_replace_top};
	unwinder->frames.items[0] = top;
	uint32_t cut;
	TRY(place_cut(unwinder->placer, &cut));
	return tally_stack(unwinder->placer->tally, cut, &leaf->cut_root);
}

/*
 * The chain starts where the interrupt came. So do the user registers, but for the IP; or with
 * adaptive PEBS (setup_pebs_adaptive_sample_data) all of them are of the precise moment. Within
 * one function that makes no difference if both addresses find their frame by the same rule.
 */
static struct error *walk_from_interrupt(struct walk *walk, struct record *interrupt)
{
	struct unwinder *unwinder = walk->unwinder;
	struct sampled_stack *stack = interrupt->sample.stack;
	bool was_in_user = interrupt->sample.mode == MODE_USER;
	interrupt->sample.mode = walk->kernel.count ? MODE_KERNEL : MODE_USER;
	interrupt->sample.address = (walk->kernel.count ? walk->kernel : walk->user).addresses[0];
	if (walk->user.count)
		stack->registers[UNWIND_IP] = walk->user.addresses[0];
	uint32_t top;
	TRY(walk->kernel.count
		    ? place_kernel_address(unwinder->placer, interrupt->sample.address, &top)
		    : place_user_address(unwinder->placer, walk->process, interrupt->sample.address,
					 interrupt->time, &top));
	if (!top) {
		walk->end = LOSS_STACK_SKID;
		return NULL;
	}
	bool rules_agree = true;
	if (was_in_user && !walk->kernel.count && stack->arch) {
		const struct unwind_rule *rule;
		TRY(find_rule(walk, unwinder->frames.items[0], &rule));
		struct unwind_value frame_address = rule->registers[UNWIND_SP];
		TRY(find_rule(walk, top, &rule));
		rules_agree = frame_address.base == rule->registers[UNWIND_SP].base &&
			      frame_address.offset == rule->registers[UNWIND_SP].offset;
	}
	TRY(set_precise_leaf(unwinder, top, rules_agree));
	return add_callers(walk, top);
}

/* perf's --call-graph dwarf keeps no user chain. Then only the call can vouch for the caller. */
static struct error *walk_and_check_call(struct walk *walk)
{
	struct unwinder *unwinder = walk->unwinder;
	TRY(add_callers(walk, unwinder->frames.items[0]));
	if (unwinder->frames.count == 1)
		return NULL;
	struct batch_frame place =
		*tally_frame_at(unwinder->placer->tally, unwinder->frames.items[1]);
	const struct live_image *image = images_at(unwinder->placer->images, place.image);
	if (!unwind_table_call_target(image->unwind, place.address + 1, &place.address)) {
		unwinder->frames.count = 1;
		walk->end = LOSS_STACK_SKID;
		return NULL;
	}
	uint32_t called;
	TRY(place_frame(unwinder->placer, place, &called));
	return set_precise_leaf(unwinder, called, true);
}

static struct error *walk_stack(struct walk *walk, struct record *copy)
{
	const struct record *record = walk->record;
	split_chain(walk);
	struct chain chain = walk->kernel.count ? walk->kernel : walk->user;
	if (record->sample.is_precise && !chain.count && record->sample.mode == MODE_USER)
		return walk_and_check_call(walk);
	if (!record->sample.is_precise || !chain.count ||
	    chain.addresses[0] == record->sample.address)
		return add_callers(walk, walk->unwinder->frames.items[0]);
	*copy = *record;
	walk->record = copy;
	return walk_from_interrupt(walk, copy);
}

struct error *unwind_sample(struct unwinder *unwinder, const struct record *record,
			    struct process *process, uint32_t *stack)
{
	struct placer *placer = unwinder->placer;
	uint32_t frame;
	TRY(place_sample(placer, record, process, &frame));
	unwinder->frames.count = 0;
	unwinder->precise_leaf.frame = 0;
	TRY(vector_push(&unwinder->frames, frame));
	struct record interrupt;
	struct walk walk = {
		.unwinder = unwinder, .record = record, .process = process, .end = COMPLETE};
	if (record->sample.stack &&
	    (record->sample.mode == MODE_USER || record->sample.mode == MODE_KERNEL))
		TRY(walk_stack(&walk, &interrupt));
	if (walk.end != COMPLETE) {
		TRY(tally_loss(placer->tally, record, walk.end, 1, 0));
		TRY(place_cut(placer, &frame));
		TRY(vector_push(&unwinder->frames, frame));
	}
	return tally_path(placer->tally, unwinder->frames.items, unwinder->frames.count, stack);
}
