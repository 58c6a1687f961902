#include "daemon/calls/pairing.h"

#include "daemon/calls/call_choice.h"
#include "daemon/calls/call_site.h"
#include "daemon/calls/call_trace.h"
#include "daemon/calls/callee_pairing.h"
#include "daemon/probes/plan/syscalls.h"

enum {
	MAX_DEPTH = 16384
};

static struct readings since(const struct readings *start, const struct readings *now)
{
	struct readings passed;
	for (int i = 0; i < READINGS; i++)
		passed.values[i] = now->values[i] - start->values[i];
	return passed;
}

static struct error *end_span(const struct hit *hit, const struct span *span)
{
	struct readings passed = since(&span->start, &hit->caller->now);
	return hit->source->add_span(hit->calls, span, &passed);
}

/* Pops the top call, and credits its time to the enclosing calls' callee and recursive sums. */
static void pop(struct caller *caller, uint64_t wall, const struct readings *recursive)
{
	const struct open_call *call = &caller->calls.items[--caller->calls.count];
	if (caller->calls.count) {
		struct open_call *parent = &caller->calls.items[caller->calls.count - 1];
		parent->whole.in_callees += wall;
		parent->line.in_callees += wall;
	}
	for (int i = 0; call->outer && i < READINGS; i++) {
		caller->calls.items[call->outer - 1].whole.recursive.values[i] +=
			recursive->values[i];
		caller->calls.items[call->outer - 1].line.recursive.values[i] +=
			recursive->values[i];
	}
}

struct error *abandon_above(struct calls *calls, struct caller *caller, size_t depth)
{
	while (caller->calls.count > depth) {
		struct open_call *call = &caller->calls.items[caller->calls.count - 1];
		TRY(call_choose(calls, caller->key.tid, call, NULL));
		if (call->is_traced)
			TRY(call_trace_add(calls, caller, call, NULL, NULL));
		else if (call->choice == CALL_DROPPED)
			TRY(call_trace_drop(calls, caller, call));
		pop(caller, call->whole.in_callees, &call->whole.recursive);
	}
	return call_trace_settle(calls, caller);
}

static struct error *end_top(const struct hit *hit, bool by_jump)
{
	struct calls *calls = hit->calls;
	struct caller *caller = hit->caller;
	struct open_call *call = &caller->calls.items[caller->calls.count - 1];
	call->has_jumped = by_jump;
	if (call->losses == calls->losses)
		TRY(call_choose(calls, caller->key.tid, call, by_jump ? NULL : hit_result(hit)));
	/* After a loss, this could be the exit of a later call. */
	if (call->losses != calls->losses || call->choice == CALL_DROPPED ||
	    call_aggregator_probe(&calls->aggregator, call->probe)->row.untimed)
		return abandon_above(calls, caller, caller->calls.count - 1);
	if (call->line.timing)
		TRY(end_span(hit, &call->line));
	TRY(end_span(hit, &call->whole));
	struct readings passed = since(&call->whole.start, &caller->now);
	if (hit->source->end_call)
		TRY(hit->source->end_call(hit, call));
	pop(caller, passed.values[READING_WALL], &passed);
	return call_trace_settle(calls, caller);
}

/* Tail callers end too, unless their own return probes will report that. */
struct error *pairing_end_call(const struct hit *hit, size_t depth, bool by_jump)
{
	call_stack *open = &hit->caller->calls;
	/* A tail call that was seen at its jump has no end of its own. */
	while (depth && !by_jump && depth < open->count && open->items[depth].is_tail_call &&
	       open->items[depth].ending == ENDING_CALL_SITE)
		depth++;
	if (depth)
		TRY(abandon_above(hit->calls, hit->caller, depth));
	for (bool goes_on = depth; goes_on;) {
		goes_on = open->items[open->count - 1].is_tail_call &&
			  (open->items[open->count - 1].ending == ENDING_CALL_SITE ||
			   open->items[open->count - 2].ending == ENDING_INSTRUCTIONS);
		TRY(end_top(hit, by_jump));
	}
	return NULL;
}

struct error *begin_span(const struct hit *hit, struct timing_key key, struct span *span)
{
	*span = (struct span){.start = hit->caller->now};
	key.task = hit->thread->task;
	key.cpu = hit->record->cpu;
	TRY(call_aggregator_find(&hit->calls->aggregator, key, hit->caller->key.tid,
				 &span->timing));
	if (hit->source->begin_span)
		hit->source->begin_span(hit->calls, span);
	return NULL;
}

struct error *pairing_push(const struct hit *hit, struct open_call *call)
{
	struct calls *calls = hit->calls;
	call_stack *open = &hit->caller->calls;
	call->trampolines = call_swaps_return_address(call);
	if (open->count) {
		const struct open_call *top = &open->items[open->count - 1];
		call->depth = top->depth +
			      !call_aggregator_probe(&calls->aggregator, top->probe)->row.untimed;
		call->depth -= call->depth > top->depth && top->choice == CALL_DROPPED;
		call->trampolines += top->trampolines;
	}
	if (hit->source->begin_call)
		hit->source->begin_call(hit, call);
	bool is_last_seen = open->count == MAX_DEPTH || call->ending == ENDING_UNSEEN;
	if (is_last_seen || !calls->options.plan->request->expressions.uses_result)
		TRY(call_choose(calls, hit->caller->key.tid, call, NULL));
	if (is_last_seen)
		return call->is_traced ? call_trace_add(calls, hit->caller, call, NULL, NULL)
				       : NULL;
	call->outer = (uint32_t)call_stack_find(open, call->probe);
	return vector_push(open, *call);
}

static struct error *enter(const struct hit *hit, uint32_t probe, uint64_t entry_location)
{
	struct calls *calls = hit->calls;
	call_stack *open = &hit->caller->calls;
	enum entry_kind kind;
	TRY(abandon_above(calls, hit->caller, call_stack_live(open, hit->position)));
	uint32_t beneath = 0;
	if (calls->options.plan->request->callee_depth && hit->position.domain != DOMAIN_SYSCALL)
		TRY(callee_enter_named(hit, probe, &beneath));
	while (!call_stack_classify(open, calls->options.plan, probe, hit->position, &kind))
		TRY(abandon_above(calls, hit->caller, open->count - 1));
	const int_list *cpus = calls->options.cpus;
	if (kind == ENTRY_BY_LOOP ||
	    (cpus && cpus->count && !int_list_contains(cpus, hit->record->cpu)))
		return NULL;
	struct open_call call = {.probe = probe,
				 .ending = call_aggregator_probe(&calls->aggregator, probe)->ending,
				 .position = hit->position,
				 .is_tail_call = kind == ENTRY_BY_JUMP,
				 .losses = calls->losses,
				 .entry_location = entry_location};
	struct call_site site = {
		.jumper = call.is_tail_call ? open->items[open->count - 1].entry_frame : 0,
		.stack = beneath};
	if (calls->options.plan->uses_ftrace && hit->position.domain == DOMAIN_KERNEL &&
	    hit->record->hit.jumper) {
		call.is_tail_call = true;
		TRY(resolve_kernel_address(calls->sink.context.resolver, hit->record->hit.jumper,
					   &site.jumper));
	}
	call_site_keep_trampolines(calls->options.plan, hit->record->hit.stack);
	TRY(call_site_find(&calls->sink.context, hit->record, hit->thread->process, hit->position,
			   &site));
	call.entry_frame = site.entry_frame;
	call.choice =
		calls->options.plan->request->expressions.count ? CALL_UNDECIDED : CALL_CHOSEN;
	TRY(begin_span(
		hit,
		(struct timing_key){.probe = probe,
				    .stack = site.stack,
				    .labels = call.choice == CALL_CHOSEN ? 0 : PLACEHOLDER_LABELS,
				    .is_tail_call = call.is_tail_call},
		&call.whole));
	return pairing_push(hit, &call);
}

/* A line runs again when it is reached from another, or by a jump backwards. */
static struct error *reach_line(const struct hit *hit, const struct site *site)
{
	struct calls *calls = hit->calls;
	size_t depth = call_stack_find(&hit->caller->calls,
				       plan_probe(calls->options.plan, site->line)->row.parent);
	if (!depth)
		return NULL;
	struct open_call *call = &hit->caller->calls.items[depth - 1];
	/* A .cold part lies below its function's entry; the unsigned offset sorts it last. */
	uint64_t offset = site->key.location - call->entry_location;
	bool goes_on = call->line_probe == site->line && offset > call->line_offset;
	call->line_probe = site->line;
	call->line_offset = offset;
	if (goes_on)
		return NULL;
	if (call->line.timing && call->losses == calls->losses)
		TRY(end_span(hit, &call->line));
	return begin_span(hit, (struct timing_key){.probe = site->line}, &call->line);
}

struct error *pair_site(struct hit *hit)
{
	const struct record *record = hit->record;
	const struct plan *plan = hit->calls->options.plan;
	if (!record->hit.site || record->hit.site > plan->sites.count)
		return NULL;
	const struct site *site = table_at(&plan->sites, record->hit.site - 1);
	hit->position = call_position_of(plan, site, record, hit->thread->process);
	if (site->key.is_return_probe)
		return pairing_end_call(
			hit,
			call_stack_find_return(&hit->caller->calls, site->function, hit->position),
			false);
	if (site->ended_call)
		TRY(callee_return(hit, site));
	if (site->function && plan_probe(plan, site->function)->row.parent)
		TRY(callee_enter(hit, site));
	else if (site->function)
		TRY(enter(hit, site->function, site->key.location));
	if (site->line)
		TRY(reach_line(hit, site));
	if (site->call)
		TRY(callee_call(hit, site));
	return site->exit
		       ? pairing_end_call(hit,
					  call_stack_find_exit(&hit->caller->calls, hit->position),
					  site->exit == SITE_JUMPS_AWAY)
		       : NULL;
}

struct error *pair_syscall(struct hit *hit, bool is_entry)
{
	hit->position.domain = DOMAIN_SYSCALL;
	if (hit->source->see_syscall)
		TRY(hit->source->see_syscall(hit, is_entry));
	if (!is_entry)
		return pairing_end_call(hit, call_stack_find(&hit->caller->calls, 0), false);
	uint32_t probe, syscall = hit->record->hit.site;
	if (!syscall_is_listed(syscall))
		return NULL;
	TRY(call_aggregator_syscall(&hit->calls->aggregator, syscall, &probe));
	return enter(hit, probe, 0);
}
