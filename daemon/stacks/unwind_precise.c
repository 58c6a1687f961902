/* A precise (PEBS) sample has an exact IP, but the stack of an interrupt that came later. */
#include "daemon/stacks/unwind_walk.h"

/* Replaces the first frame by the one that the registers or the call belong to. */
static struct error *set_precise_leaf(struct unwinder *unwinder, uint32_t top, bool may_replace_top)
{
	struct precise_leaf *leaf = &unwinder->precise_leaf;
	*leaf = (struct precise_leaf){unwinder->frames.items[0], 0, may_replace_top};
	unwinder->frames.items[0] = top;
	uint32_t cut;
	TRY(truncated_frame(unwinder->resolver, &cut));
	return aggregator_stack(unwinder->aggregator, cut, &leaf->cut_root);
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
		    ? resolve_kernel_address(unwinder->resolver, interrupt->sample.address, &top)
		    : resolve_user_address(unwinder->resolver, walk->process,
					   interrupt->sample.address, interrupt->time, &top));
	if (!top) {
		walk->end = LOSS_STACK_SKID;
		return NULL;
	}
	bool rules_agree = true;
	if (was_in_user && !walk->kernel.count && stack->arch) {
		const struct unwind_rule *rule;
		TRY(walk_find_rule(walk, unwinder->frames.items[0], false, &rule));
		struct unwind_value frame_address = rule->registers[UNWIND_SP];
		TRY(walk_find_rule(walk, top, false, &rule));
		rules_agree = frame_address.base == rule->registers[UNWIND_SP].base &&
			      frame_address.offset == rule->registers[UNWIND_SP].offset;
	}
	TRY(set_precise_leaf(unwinder, top, rules_agree));
	return walk_add_callers(walk, top);
}

/*
 * perf's --call-graph dwarf has no user callchain, so the caller is checked by its call
 * instruction.
 */
static struct error *walk_and_check_call(struct walk *walk)
{
	struct unwinder *unwinder = walk->unwinder;
	TRY(walk_add_callers(walk, unwinder->frames.items[0]));
	if (unwinder->frames.count == 1)
		return NULL;
	struct batch_frame raw =
		*aggregator_frame_at(unwinder->aggregator, unwinder->frames.items[1]);
	const struct live_image *image = images_at(unwinder->images, raw.image);
	if (!unwind_table_call_target(image->unwind, raw.address + 1, &raw.address)) {
		unwinder->frames.count = 1;
		walk->end = LOSS_STACK_SKID;
		return NULL;
	}
	uint32_t called;
	TRY(resolve_frame(unwinder->resolver, raw, &called));
	return set_precise_leaf(unwinder, called, true);
}

static struct error *walk_and_check_lbr(struct walk *walk)
{
	uint32_t callee;
	TRY(walk_add_callers(walk, walk->unwinder->frames.items[0]));
	TRY(walk_find_lbr_callee(walk, &callee));
	return callee ? set_precise_leaf(walk->unwinder, callee, true) : NULL;
}

struct error *walk_precise_sample(struct walk *walk, struct record *interrupt)
{
	const struct record *record = walk->record;
	struct chain chain = walk->kernel.count ? walk->kernel : walk->user;
	if (walk_has_lbr(walk) && record->sample.mode == MODE_USER)
		return walk_and_check_lbr(walk);
	if (!chain.count && record->sample.mode == MODE_USER)
		return walk_and_check_call(walk);
	if (!chain.count || chain.addresses[0] == record->sample.address)
		return walk_add_callers(walk, walk->unwinder->frames.items[0]);
	*interrupt = *record;
	walk->record = interrupt;
	TRY(walk_from_interrupt(walk, interrupt));
	return walk_has_lbr(walk) ? walk_keep_lbr_callers(walk) : NULL;
}
