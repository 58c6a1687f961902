#include "daemon/stacks/unwinder.h"

#include <linux/perf_event.h>

#include "daemon/perf/stack_options.h"
#include "daemon/stacks/unwind_walk.h"

void unwinder_forget_frames(struct unwinder *unwinder)
{
	vector_free(&unwinder->rules);
	table_deinit(&unwinder->distinct_rules);
	vector_free(&unwinder->plain_rules);
	vector_free(&unwinder->recent_calls);
	unwinder->distinct_rules = SET_OF(struct unwind_rule);
}

void unwinder_deinit(struct unwinder *unwinder)
{
	unwinder_forget_frames(unwinder);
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

struct error *walk_add_user_frame(struct walk *walk, uint64_t address, uint32_t *frame)
{
	struct unwinder *unwinder = walk->unwinder;
	TRY(resolve_user_address(unwinder->resolver, walk->process, address, walk->record->time,
				 frame));
	if (*frame)
		return vector_push(&unwinder->frames, *frame);
	walk->end = LOSS_STACK_BAD_ADDRESS;
	return NULL;
}

static struct error *learn_rule(const struct walk *walk, uint32_t number, bool is_caller)
{
	struct unwinder *unwinder = walk->unwinder;
	TRY(vector_extend_to(&unwinder->rules, (size_t)number + 1));
	const struct batch_frame *frame = aggregator_frame_at(unwinder->aggregator, number);
	const struct live_image *image = images_at(unwinder->images, frame->image);
	struct unwind_rule rule =
		unwind_table_rule(image->unwind, unwind_table_arch(image->unwind), frame->address);
	if (image->source.kind == IMAGE_ANONYMOUS)
		rule = jit_unwind_rule(unwinder->resolver->jit, walk->process->pid,
				       walk->record->time, walk->record->sample.stack->arch,
				       frame->address);
	if (rule.kind == RULE_MISSING && !unwinder->trusts_only_unwind_data)
		rule = unwind_table_infer_rule(image->unwind, frame->address, is_caller);
	const void *entry = table_upsert(&unwinder->distinct_rules, &rule, NULL);
	TRY_ALLOC(entry);
	if (unwinder->plain_rules.count < unwinder->distinct_rules.count)
		TRY(vector_push(&unwinder->plain_rules, plain_rule_of(&rule)));
	unwinder->rules.items[number] = (struct frame_rule){
		.number = table_index(&unwinder->distinct_rules, entry) + 1,
		.is_osr = image->source.kind == IMAGE_ANONYMOUS &&
			  jit_is_osr(unwinder->resolver->jit, walk->process->pid,
				     walk->record->time, frame->address),
		.may_guess = rule.kind == RULE_MISSING && (image->source.kind == IMAGE_ANONYMOUS ||
							   !unwinder->trusts_only_unwind_data)};
	return NULL;
}

struct error *walk_find_rule(const struct walk *walk, uint32_t frame, bool is_caller,
			     const struct unwind_rule **rule)
{
	struct unwinder *unwinder = walk->unwinder;
	if (frame >= unwinder->rules.count || !unwinder->rules.items[frame].number)
		TRY(learn_rule(walk, frame, is_caller));
	struct frame_rule known = unwinder->rules.items[frame];
	const struct unwind_arch *arch = walk->record->sample.stack->arch;
	*rule = known.may_guess && arch ? &arch->in_frame
					: table_at(&unwinder->distinct_rules, known.number - 1);
	return NULL;
}

/* The copy ended inside the frame that has this rule. */
static void lengthen_later_copies(const struct walk *walk, const struct unwind_state *state,
				  const struct unwind_rule *rule)
{
	const struct record *record = walk->record;
	uint64_t end = state->memory_address + state->memory_size,
		 reach = state->memory_address + MAX_STACK_SIZE,
		 top = sampled_stack_top(record->sample.stack, record->tid);
	if (top == end)
		sampled_stack_note_top(record->sample.stack, record->tid, 0);
	uint64_t cfa = state->known >> UNWIND_CFA & 1 ? state->values[UNWIND_CFA] : 0;
	if (walk->unwinder->images->offline || rule == &state->arch->in_frame || cfa <= end ||
	    cfa > reach)
		return;
	/* A coroutine's stack can border on any mapping, so only this frame is known to be stack.
	 */
	stack_holes_fill(&walk->unwinder->holes, record->tid, end, cfa);
}

/* Why a walk ends at a step that was not done. */
static struct error *end_walk(struct walk *walk, const struct unwind_state *state,
			      const struct unwind_rule *rule, enum step_result step)
{
	size_t known = walk->unwinder->frames.count;
	bool is_guess = rule == &state->arch->in_frame;
	if (step == STEP_BEYOND_COPY) {
		lengthen_later_copies(walk, state, rule);
		TRY(walk_continue_by_chain(walk, state, rule));
	}
	/* If a guess leads nowhere, what was taken for a frame pointer was some other number. */
	if (step == STEP_IMPOSSIBLE || (is_guess && walk->unwinder->frames.count == known))
		walk->end = LOSS_STACK_NO_RULE;
	return NULL;
}

/* The first user frame has been added. */
static struct error *follow_rules(struct walk *walk, uint32_t frame)
{
	const struct record *record = walk->record;
	struct unwind_state state = unwind_begin(record->sample.stack);
	__auto_type frames = &walk->unwinder->frames;
	for (bool is_caller = false, is_guess = false; frame;) {
		if (!is_guess)
			TRY(walk_plain_frames(walk, &state, &frame, &is_caller));
		if (!frame)
			break;
		const struct unwind_rule *rule;
		TRY(walk_find_rule(walk, frame, is_caller, &rule));
		if (rule->kind == RULE_ROOT) {
			/*
			 * Goroutines change threads. An exec moves a main thread's top, which only
			 * a return address below it is sure to show.
			 */
			if (!rule->go &&
			    (record->tid != record->pid || state.arch->pushes_return_address))
				sampled_stack_note_top(record->sample.stack, record->tid,
						       state.values[UNWIND_SP]);
			return NULL;
		}
		if (rule->go >= GO_SWITCH) {
			TRY(walk_cross_go_stacks(walk, &state, rule, is_caller, &frame));
			is_caller = true;
			is_guess = false;
			continue;
		}
		if (rule->kind == RULE_SIGNAL && is_caller) {
			/*
			 * A signal trampoline has no call before it, so its address is looked up
			 * unadjusted.
			 */
			frames->count--;
			TRY(walk_add_user_frame(walk, state.values[UNWIND_IP], &frame));
		}
		if (is_guess)
			unwind_recover_sp(&state, rule);
		enum step_result step = STEP_IMPOSSIBLE;
		if (rule->is_inferred || rule == &state.arch->in_frame)
			TRY(walk_step_without_data(walk, &state, is_caller, &rule, &step));
		else if (rule->kind == RULE_CALL || rule->kind == RULE_SIGNAL)
			step = unwind_step(&state, rule);
		if (step != STEP_DONE)
			return end_walk(walk, &state, rule, step);
		if (walk_is_in_osr(walk, frame))
			walk_skip_replaced_frame(walk, &state);
		if (frames->count >= MAX_FRAMES)
			walk->end = LOSS_STACK_TOO_DEEP;
		/* After skid the stack may not match the registers, so a zero IP proves no root. */
		if (!state.values[UNWIND_IP] && record->sample.is_precise)
			walk->end = LOSS_STACK_SKID;
		if (walk->end != COMPLETE)
			return NULL;
		is_guess = rule == &state.arch->in_frame;
		is_caller = rule->kind != RULE_SIGNAL && rule->go != GO_INJECTED;
		TRY(walk_add_user_frame(walk, state.values[UNWIND_IP] - is_caller, &frame));
		if (!frame && is_guess)
			walk->end = LOSS_STACK_NO_RULE;
		if (frame && walk->may_have_skipped)
			TRY(walk_mark_missing_caller(walk));
		walk->may_have_skipped = false;
	}
	return NULL;
}

static struct error *add_kernel_callers(struct walk *walk)
{
	/* The chain starts with the sample's own address. */
	for (size_t i = 1; i < walk->kernel.count && walk->kernel.addresses[i]; i++) {
		uint32_t frame;
		TRY(resolve_kernel_address(walk->unwinder->resolver, walk->kernel.addresses[i] - 1,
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
	/* load_elf_binary maps the program, the loader and the vDSO before START_THREAD. */
	bool is_starting = process->name_before_exec || process->maps.count <= 3;
	return address && (is_mapped || !is_starting);
}

struct error *walk_add_callers(struct walk *walk, uint32_t leaf)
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
		TRY(walk_add_user_frame(walk, entered_at, &frame));
	else if (stack->arch && entered_at != record->sample.address)
		TRY(resolve_user_address(walk->unwinder->resolver, walk->process, entered_at,
					 record->time, &frame));
	if (!frame) {
		walk->end = LOSS_STACK_BAD_ADDRESS;
		return NULL;
	}
	if (walk_has_lbr(walk))
		return walk_follow_lbr(walk, frame);
	return stack->arch ? follow_rules(walk, frame) : walk_follow_chain(walk, frame);
}

struct error *truncated_frame(struct frame_resolver *resolver, uint32_t *frame)
{
	return unknown_frame(resolver, MODE_USER, TRUNCATED_NAME, NULL, frame);
}

struct error *unwind_sample(struct unwinder *unwinder, const struct record *record,
			    struct process *process, uint32_t *stack)
{
	struct frame_resolver *resolver = unwinder->resolver;
	uint32_t frame;
	TRY(resolve_ip(resolver, record, process, &frame));
	unwinder->frames.count = 0;
	unwinder->precise_leaf.frame = 0;
	TRY(vector_push(&unwinder->frames, frame));
	struct record interrupt;
	struct walk walk = {
		.unwinder = unwinder, .record = record, .process = process, .end = COMPLETE};
	if (record->sample.stack &&
	    (record->sample.mode == MODE_USER || record->sample.mode == MODE_KERNEL)) {
		split_chain(&walk);
		TRY(record->sample.is_precise ? walk_precise_sample(&walk, &interrupt)
					      : walk_add_callers(&walk, frame));
	}
	if (walk.end != COMPLETE) {
		TRY(aggregator_loss(unwinder->aggregator, record, walk.end, 1, 0));
		TRY(truncated_frame(resolver, &frame));
		TRY(vector_push(&unwinder->frames, frame));
	}
	return aggregator_path(unwinder->aggregator, unwinder->frames.items, unwinder->frames.count,
			       stack);
}
