#include "daemon/calls/callee_pairing.h"

enum {
	RETURN_ADDRESS_SIZE = 8 /* at most; x86 pushes one between a call and its callee */
};

static struct open_call *top_of(const struct hit *hit)
{
	const call_stack *open = &hit->caller->calls;
	return open->count ? &open->items[open->count - 1] : NULL;
}

/* A function that runs has no call in progress, though an exception may have hidden one's end. */
static struct error *abandon_callees(const struct hit *hit, bool is_tail_call)
{
	const call_stack *open = &hit->caller->calls;
	size_t live = call_stack_live(open, hit->position);
	while (!is_tail_call && live && open->items[live - 1].ending == ENDING_CALL_SITE &&
	       open->items[live - 1].position.stack_pointer == hit->position.stack_pointer)
		live--;
	return abandon_above(hit->calls, hit->caller, live);
}

struct error *callee_return(const struct hit *hit, const struct site *site)
{
	const call_stack *open = &hit->caller->calls;
	for (size_t depth = open->count; depth; depth--) {
		const struct open_call *call = &open->items[depth - 1];
		/* An i386 function that returns a structure pops one more word. */
		if (call->planned_call == site->ended_call && call->ending == ENDING_CALL_SITE &&
		    hit->position.stack_pointer - call->position.stack_pointer <= sizeof(uint32_t))
			return pairing_end_call(hit, depth, false);
	}
	return abandon_callees(hit, false);
}

/* An interrupt handler that runs the same function does so on another stack. */
static bool is_made_by_top(const struct hit *hit, const struct planned_call *planned)
{
	const struct open_call *top = top_of(hit);
	return top && top->probe == planned->caller && top->choice != CALL_DROPPED &&
	       top->level < hit->calls->options.plan->request->callee_depth &&
	       (hit->position.domain == DOMAIN_USER ||
		top->position.stack_pointer - hit->position.stack_pointer < KERNEL_STACK_SIZE);
}

static struct error *find_frame(const struct hit *hit, uint64_t address, uint32_t *frame)
{
	struct frame_resolver *resolver = hit->calls->sink.context.resolver;
	bool is_user = hit->position.domain == DOMAIN_USER;
	*frame = 0;
	if (address && is_user)
		TRY(resolve_user_address(resolver, hit->thread->process, address, hit->record->time,
					 frame));
	else if (address)
		TRY(resolve_kernel_address(resolver, address, frame));
	return *frame ? NULL
		      : unknown_frame(resolver, is_user ? MODE_USER : MODE_KERNEL, POINTER_CALLEE,
				      "the targets of these calls could not be read", frame);
}

static uint32_t stack_of(const struct hit *hit, const struct open_call *call)
{
	return call_aggregator_timing(&hit->calls->aggregator, call->whole.timing)->stack;
}

/* The callee's stack is its caller's, with the call site in place of the caller's entry. */
static struct error *begin(const struct hit *hit, struct open_call *call, uint64_t site,
			   uint64_t target)
{
	const struct plan *plan = hit->calls->options.plan;
	struct aggregator *aggregator = hit->calls->sink.context.aggregator;
	const struct planned_call *planned = plan_call(plan, call->planned_call);
	const struct open_call *top = top_of(hit);
	uint32_t stack = stack_of(hit, top), site_frame;
	uint32_t labels =
		call_aggregator_timing(&hit->calls->aggregator, top->whole.timing)->labels;
	/* A PLT stub and a cold part are other symbols, so there the entry stays as well. */
	if (!planned->is_in_cold_part &&
	    !(top->planned_call && plan_call(plan, top->planned_call)->is_by_stub))
		stack = aggregator_stack_parent(aggregator, stack);
	TRY(find_frame(hit, site, &site_frame));
	TRY(find_frame(hit, target, &call->entry_frame));
	TRY(aggregator_stack(aggregator, site_frame, &stack));
	TRY(aggregator_stack(aggregator, call->entry_frame, &stack));
	call->probe = planned->callee;
	call->is_tail_call = planned->is_tail_call;
	call->level = top->level + 1;
	call->losses = hit->calls->losses;
	TRY(begin_span(hit,
		       (struct timing_key){.probe = call->probe,
					   .stack = stack,
					   .labels = labels,
					   .is_tail_call = call->is_tail_call},
		       &call->whole));
	return pairing_push(hit, call);
}

struct error *callee_call(const struct hit *hit, const struct site *site)
{
	const struct planned_call *planned = plan_call(hit->calls->options.plan, site->call);
	if (planned->is_refused)
		return NULL;
	TRY(abandon_callees(hit, planned->is_tail_call));
	if (!is_made_by_top(hit, planned))
		return NULL;
	struct open_call call = {.planned_call = site->call,
				 .ending = ENDING_CALL_SITE,
				 .position = planned->is_tail_call ? top_of(hit)->position
								   : hit->position};
	uint64_t address = site->key.fd < 0 ? site->key.location : hit->record->hit.address;
	uint64_t target = !planned->is_by_pointer ? address + planned->distance
			  : site_target_fetch(hit->calls->options.plan, site)
				  ? hit->position.return_address
				  : 0;
	/* Like other callers' frames, the site's is the last byte before the return address. */
	return begin(hit, &call, address + planned->length - 1, target);
}

struct error *callee_enter(const struct hit *hit, const struct site *site)
{
	const struct plan *plan = hit->calls->options.plan;
	TRY(abandon_above(hit->calls, hit->caller,
			  call_stack_live(&hit->caller->calls, hit->position)));
	for (uint32_t number = 1; top_of(hit) && number <= plan->calls.count; number++) {
		const struct planned_call *planned = plan_call(plan, number);
		if (!planned->is_refused || planned->callee != site->function ||
		    !is_made_by_top(hit, planned))
			continue;
		bool is_from_there = planned->is_tail_call
					     ? top_of(hit)->position.stack_pointer -
							       hit->position.stack_pointer <=
						       RETURN_ADDRESS_SIZE
					     : hit->position.return_address ==
						       planned->address + planned->length;
		struct open_call call = {.planned_call = number,
					 .ending = plan_probe(plan, site->function)->ending,
					 .position = hit->position};
		if (is_from_there)
			return begin(hit, &call, planned->address + planned->length - 1,
				     planned->callee_address);
	}
	return NULL;
}

struct error *callee_enter_named(const struct hit *hit, uint32_t probe, uint32_t *stack)
{
	struct calls *calls = hit->calls;
	call_stack *open = &hit->caller->calls;
	const struct open_call *top = top_of(hit);
	if (!top)
		return NULL;
	if (top->ending == ENDING_CALL_SITE &&
	    plan_call(calls->options.plan, top->planned_call)->is_by_pointer) {
		const struct site *site =
			table_at(&calls->options.plan->sites, hit->record->hit.site - 1);
		uint32_t entry;
		TRY(find_frame(hit,
			       site->key.fd < 0 ? site->key.location : hit->record->hit.address,
			       &entry));
		if (entry == top->entry_frame) {
			bool was_counted = hit->caller->key.source == METRICS_TIME;
			call_aggregator_timing(&calls->aggregator, top->whole.timing)->calls -=
				was_counted;
			calls->sink.counted -= was_counted;
			open->count--;
		}
	}
	size_t caller = call_stack_find_chosen(open, open->count);
	size_t same = call_stack_find(open, probe);
	while (same && open->items[same - 1].choice == CALL_DROPPED)
		same = open->items[same - 1].outer;
	/* Recursion starts again at the top of the tree, or there would be no end of paths. */
	if (caller && !hit->record->hit.stack && !same)
		*stack = stack_of(hit, &open->items[caller - 1]);
	return NULL;
}
