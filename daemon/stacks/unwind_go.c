/*
 * Go runs C, the vDSO and much of its runtime on a thread's own stack, and the copy then has
 * nothing of the goroutine's. But the frame pointer still leads there, and the kernel has followed
 * it. That link can be stale, so it is taken only if the call instruction before it agrees.
 */
#include "daemon/stacks/unwind_walk.h"

static uint32_t last_frame(const struct walk *walk)
{
	return walk->unwinder->frames.items[walk->unwinder->frames.count - 1];
}

static bool is_switch(const struct unwind_rule *rule)
{
	return rule->go == GO_SWITCH || rule->go == GO_UNLINKED_SWITCH;
}

/* How the call that returns to this address leads to the last frame. */
static enum go_route find_route(const struct walk *walk, uint64_t return_address, uint64_t *site)
{
	const struct batch_frame *callee =
		aggregator_frame_at(walk->unwinder->aggregator, last_frame(walk));
	const struct mapping *mapping =
		address_space_find(&walk->process->maps, return_address - 1);
	if (!mapping || mapping->image != callee->image)
		return GO_ROUTE_NONE;
	uint64_t bias = mapping->start - mapping->offset;
	enum go_route route =
		unwind_table_go_route(images_at(walk->unwinder->images, callee->image)->unwind,
				      return_address - bias, callee->address, site);
	*site += bias;
	return route;
}

/* An interrupted function may have been called by a pointer, but the switches never are. */
static bool is_credible(enum go_frame callee, enum go_route route)
{
	if (callee == GO_SWITCH)
		return route == GO_ROUTE_DIRECT || route == GO_ROUTE_INDIRECT;
	return callee != GO_UNLINKED_SWITCH || route == GO_ROUTE_ONE_SITE ||
	       route == GO_ROUTE_SOME_SITE || route == GO_ROUTE_INDIRECT;
}

/*
 * Adds the callers that a frame record proves, or leaves *frame 0. A function that is not on the
 * chain hides its caller. That is the function that the next call goes to, if that call is direct.
 */
static struct error *add_checked_caller(struct walk *walk, enum go_frame callee,
					uint64_t return_address, uint32_t *frame)
{
	uint64_t site = 0;
	enum go_route route = find_route(walk, return_address, &site);
	bool is_on_chain = callee == GO_SWITCH;
	*frame = 0;
	if (!is_credible(callee, route))
		return NULL;
	if (route == GO_ROUTE_ONE_SITE)
		TRY(walk_add_user_frame(walk, site, frame));
	TRY(walk_add_user_frame(walk, return_address - 1, frame));
	return *frame && !is_on_chain && route != GO_ROUTE_ONE_SITE ? walk_mark_missing_caller(walk)
								    : NULL;
}

/*
 * Moving a stack leaves links into the old one, which another goroutine may have taken: in C's
 * frames, if a callback has moved it, and on arm64 before Go 1.21 in Go's own.
 */
static struct error *add_linked_caller(struct walk *walk, uint64_t return_address, uint32_t *frame)
{
	struct unwinder *unwinder = walk->unwinder;
	uint32_t image = aggregator_frame_at(unwinder->aggregator, last_frame(walk))->image;
	enum go_route route = find_route(walk, return_address, &(uint64_t){0});
	if (route >= GO_ROUTE_ONE_SITE)
		return NULL;
	TRY(walk_add_user_frame(walk, return_address - 1, frame));
	if (!*frame || route != GO_ROUTE_NONE)
		return NULL;
	/* Only a goroutine's start and a signal's trampoline follow no call. */
	const struct unwind_rule *rule;
	TRY(walk_find_rule(walk, *frame, true, &rule));
	if (rule->go && rule->kind != RULE_ROOT && rule->kind != RULE_SIGNAL &&
	    aggregator_frame_at(unwinder->aggregator, *frame)->image == image) {
		unwinder->frames.count--;
		*frame = 0;
	}
	return NULL;
}

/* Adds the caller of the last frame from the chain's entry `next`, or leaves *frame 0. */
static struct error *follow_link(struct walk *walk, const struct unwind_rule *rule, size_t next,
				 uint32_t *frame)
{
	uint64_t address = walk->user.addresses[next];
	*frame = 0;
	const struct unwind_arch *arch = walk_frame_arch(walk, last_frame(walk));
	switch (rule->go) {
	case GO_LINKED:
		return add_linked_caller(walk, address, frame);
	case GO_SWITCH:
	case GO_UNLINKED_SWITCH:
	case GO_UNLINKED:
		return add_checked_caller(walk, rule->go, address, frame);
	case GO_SIGNAL_RETURN:
		/* The trampoline has no call before it, and what was interrupted is on no link. */
		walk->unwinder->frames.count--;
		TRY(walk_add_user_frame(walk, walk->user.addresses[next - 1], frame));
		return add_checked_caller(walk, GO_SIGNAL_RETURN, address, frame);
	default:
		return arch && rule_keeps_frame_pointer(arch, rule)
			       ? walk_add_user_frame(walk, address - (rule->go != GO_INJECTED),
						     frame)
			       : NULL;
	}
}

enum chain_end {
	CHAIN_BROKEN,
	CHAIN_AT_LIMIT,
	CHAIN_AT_START,
	CHAIN_AT_SWITCH
};

static struct error *follow_links(struct walk *walk, size_t next, bool stops_at_switch,
				  enum chain_end *end)
{
	*end = CHAIN_BROKEN;
	for (uint32_t frame = last_frame(walk); frame; next++) {
		const struct unwind_rule *rule;
		TRY(walk_find_rule(walk, frame, true, &rule));
		next += rule->go == GO_LINKED_TWICE;
		if (rule->kind == RULE_ROOT || (!rule->go && walk_calls_main(walk, frame)))
			*end = CHAIN_AT_START;
		else if (stops_at_switch && is_switch(rule))
			*end = CHAIN_AT_SWITCH;
		else if (next == walk->user.count && walk->chain_is_full &&
			 rule->go != GO_ABANDONED)
			*end = CHAIN_AT_LIMIT;
		if (*end != CHAIN_BROKEN || next >= walk->user.count || !walk->user.addresses[next])
			break;
		TRY(follow_link(walk, rule, next, &frame));
	}
	/* A link to no code only breaks the chain. */
	walk->end = COMPLETE;
	return NULL;
}

struct error *walk_follow_go_chain(struct walk *walk, size_t next, enum loss_cause cause)
{
	enum chain_end end;
	const struct unwind_rule *rule;
	TRY(follow_links(walk, next, false, &end));
	TRY(walk_find_rule(walk, last_frame(walk), true, &rule));
	if (end == CHAIN_AT_LIMIT && cause != LOSS_STACK_TOO_LARGE)
		walk->end = LOSS_STACK_TOO_DEEP;
	else if (end != CHAIN_AT_START)
		walk->end = rule->go >= GO_SWITCH ? LOSS_STACK_SWITCHED : cause;
	return NULL;
}

/* The chain's entry for the record that this frame's FP points to; past its end if it has none. */
static size_t find_next_entry(const struct walk *walk, const struct unwind_state *state,
			      bool is_caller)
{
	size_t links, none = walk->user.count + 1;
	if (state->arch->pushes_return_address || !is_caller)
		return unwind_find_link(state, walk->record->sample.stack, &links) ? links + 1
										   : none;
	/* On arm64 a leaf's record lies below the SP, so the links cannot be counted in the copy.
	 */
	for (size_t i = 1; i < walk->user.count; i++) {
		if (walk->user.addresses[i] == state->values[UNWIND_IP])
			return i + 1;
	}
	return state->values[UNWIND_FP] != state->memory_address - 8 &&
			       unwind_find_link(state, walk->record->sample.stack, &links)
		       ? links + 1
		       : none;
}

/* The frame that the FP points to is in the copy if there was no need to switch. */
static struct error *cross_switch(struct walk *walk, struct unwind_state *state,
				  const struct unwind_rule *rule, bool is_caller, uint32_t *frame)
{
	enum go_frame kind = rule->go;
	*frame = 0;
	if (kind == GO_ABANDONED || unwind_step(state, rule) != STEP_DONE)
		return walk_follow_go_chain(walk, find_next_entry(walk, state, is_caller),
					    LOSS_STACK_SWITCHED);
	TRY(add_checked_caller(walk, kind, state->values[UNWIND_IP], frame));
	if (!*frame)
		walk->end = LOSS_STACK_SWITCHED;
	return NULL;
}

/*
 * A callback runs on the goroutine that called C, below a frame that stands in for asmcgocall's.
 * The C frames in between are only on the chain. A thread that C made borrows a goroutine, whose
 * start is not the thread's.
 */
static struct error *cross_callback(struct walk *walk, struct unwind_state *state,
				    const struct unwind_rule *rule, bool is_caller, uint32_t *frame)
{
	size_t next = find_next_entry(walk, state, is_caller);
	uint32_t planted = *frame = 0;
	if (unwind_step(state, rule) != STEP_DONE)
		return walk_follow_go_chain(walk, next, LOSS_STACK_TOO_LARGE);
	TRY(resolve_user_address(walk->unwinder->resolver, walk->process, state->values[UNWIND_IP],
				 walk->record->time, &planted));
	if (planted)
		TRY(walk_find_rule(walk, planted, true, &rule));
	if (planted && rule->kind == RULE_ROOT)
		return walk_follow_go_chain(walk, next, LOSS_STACK_SWITCHED);
	/* Before and after its switch, it is an ordinary function that C has called. */
	if (!planted || rule->go != GO_STAND_IN)
		return walk_add_user_frame(walk, state->values[UNWIND_IP] - 1, frame);
	if (unwind_step(state, rule) != STEP_DONE)
		return walk_follow_go_chain(walk, next, LOSS_STACK_TOO_LARGE);
	enum chain_end end;
	TRY(follow_links(walk, next, true, &end));
	TRY(walk_add_user_frame(walk, state->values[UNWIND_IP] - 1, frame));
	return *frame && end != CHAIN_AT_SWITCH ? walk_mark_missing_caller(walk) : NULL;
}

struct error *walk_cross_go_stacks(struct walk *walk, struct unwind_state *state,
				   const struct unwind_rule *rule, bool is_caller, uint32_t *frame)
{
	return rule->go == GO_CALLBACK ? cross_callback(walk, state, rule, is_caller, frame)
				       : cross_switch(walk, state, rule, is_caller, frame);
}
