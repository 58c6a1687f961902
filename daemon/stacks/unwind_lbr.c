/* The user frames that Intel's LBR kept in call-stack mode: each call that has not returned. */
#include <linux/perf_event.h>

#include "daemon/records/branch_stack.h"
#include "daemon/stacks/unwind_walk.h"

/* Haswell's and Broadwell's LBR, and that of later cores. A recording need not say which it had. */
enum {
	SHALLOW_LBR = 16,
	DEEP_LBR = 32
};

bool walk_has_lbr(const struct walk *walk)
{
	return branch_stack_kinds(walk->record) & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static bool is_user_call(const struct branch_entry *call)
{
	return call->from && !is_in_kernel_half(call->from);
}

static struct unwind_table *table_of(const struct walk *walk, const struct batch_frame *frame)
{
	return images_at(walk->unwinder->images, frame->image)->unwind;
}

/*
 * The LBR overwrites its oldest calls, and does not get them back when the stack shrinks. It also
 * lacks those from before a fork or an attach. So a stack that does not fill it may still be cut.
 */
static struct error *judge_root(struct walk *walk, uint32_t root, size_t calls)
{
	struct unwinder *unwinder = walk->unwinder;
	const struct unwind_rule *rule;
	TRY(walk_find_rule(walk, root, false, &rule));
	unwinder->has_seen_full_lbr |= calls == SHALLOW_LBR || calls >= DEEP_LBR;
	const struct batch_frame *frame = aggregator_frame_at(unwinder->aggregator, root);
	/* Only a file that cannot be read leaves it open whether a thread starts there. */
	bool is_open = calls && !unwinder->has_seen_full_lbr && !table_of(walk, frame) &&
		       images_at(unwinder->images, frame->image)->source.kind == IMAGE_FILE;
	if (rule->kind != RULE_ROOT && !is_open)
		walk->end = LOSS_STACK_LBR;
	return NULL;
}

struct error *walk_follow_lbr(struct walk *walk, uint32_t frame)
{
	size_t calls = branch_stack_length(walk->record);
	for (size_t i = 0; frame && i < calls; i++) {
		struct branch_entry call = branch_stack_entry(walk->record, i);
		if (is_user_call(&call))
			TRY(walk_add_user_frame(walk, call.from, &frame));
	}
	return frame ? judge_root(walk, frame, calls) : NULL;
}

static struct error *find_frame(const struct walk *walk, uint64_t address, uint32_t *frame)
{
	return resolve_user_address(walk->unwinder->resolver, walk->process, address,
				    walk->record->time, frame);
}

/*
 * Before Ice Lake the LBR runs on until the interrupt, and from then on PEBS saves it with the IP.
 * Either way, its last call shows which function the stack leads to.
 */
struct error *walk_find_lbr_callee(const struct walk *walk, uint32_t *callee)
{
	*callee = 0;
	if (!walk->user.count || !branch_stack_length(walk->record))
		return NULL;
	uint32_t interrupted;
	TRY(find_frame(walk, walk->user.addresses[0], &interrupted));
	const struct aggregator *aggregator = walk->unwinder->aggregator;
	const struct batch_frame *leaf =
		aggregator_frame_at(aggregator, walk->unwinder->frames.items[0]);
	const struct batch_frame *later =
		interrupted ? aggregator_frame_at(aggregator, interrupted) : NULL;
	uint64_t function, later_function;
	if (!unwind_table_function(table_of(walk, leaf), leaf->address, &function) ||
	    (later && later->image == leaf->image &&
	     unwind_table_function(table_of(walk, later), later->address, &later_function) &&
	     later_function == function))
		return NULL;
	return find_frame(walk, branch_stack_entry(walk->record, 0).to, callee);
}

struct error *walk_keep_lbr_callers(struct walk *walk)
{
	struct unwinder *unwinder = walk->unwinder;
	size_t first = walk->kernel.count;
	if (!unwinder->precise_leaf.frame || first >= unwinder->frames.count)
		return NULL;
	uint32_t *stack = &unwinder->precise_leaf.cut_root, gap;
	if (walk->end == COMPLETE)
		*stack = 0;
	for (size_t i = unwinder->frames.count; i-- > first;)
		TRY(aggregator_stack(unwinder->aggregator, unwinder->frames.items[i], stack));
	TRY(unknown_frame(
		unwinder->resolver, MODE_KERNEL, "[unproved callers]",
		"a precise event's kernel stack is taken some instructions later, and names "
		"did not show where the sampled function belongs in it",
		&gap));
	return aggregator_stack(unwinder->aggregator, gap, stack);
}
