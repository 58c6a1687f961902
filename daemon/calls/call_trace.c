#include "daemon/calls/call_trace.h"

#include "daemon/calls/call_text.h"
#include "daemon/calls/outliers.h"

bool call_trace_claim(struct calls *calls)
{
	uint64_t limit = calls->options.plan->request->trace_limit;
	calls->untraced += limit && calls->traced == limit;
	return calls->traced < limit && ++calls->traced;
}

struct error *call_trace_add(struct calls *calls, struct caller *caller,
			     const struct open_call *call, const struct readings *end,
			     const uint64_t *result)
{
	const struct planned_probe *probe = call_aggregator_probe(&calls->aggregator, call->probe);
	const uint64_t *start = call->whole.start.values;
	struct call row = {.timing = call->whole.timing,
			   .start = start[READING_WALL] - calls->sink.context.start_time,
			   .depth = call->depth,
			   .returned = end != NULL,
			   .is_cut_short = call->has_jumped,
			   .wall = end ? end->values[READING_WALL] - start[READING_WALL] : 0,
			   .on_cpu = end ? end->values[READING_CPU] - start[READING_CPU] : 0};
	struct text arguments DEINIT(text_deinit) = {0}, returned DEINIT(text_deinit) = {0};
	bool has_values = call->value_count && calls->options.plan->request->arguments;
	if (has_values) {
		add_arguments(probe, call->values + 1, call->value_count - 1U, &arguments);
		row.arguments = text_string(&arguments);
	}
	if (has_values && result)
		add_result(probe, *result, &returned);
	row.result = returned.data;
	if (keeps_outliers(calls))
		return outliers_end_call(calls, caller, call, &row);
	return call_trace_store(calls, caller,
				&(struct held_call){row, row.wall, (uint32_t)row.depth});
}

static struct error *add_to_batch(struct calls *calls, const struct held_call *call)
{
	struct call row;
	TRY(held_call_export(call, calls->sink.context.strings, &row));
	return vector_push(&calls->sink.context.batch->calls.calls, row);
}

static bool drops_at_end(const struct calls *calls)
{
	const struct expressions *all = &calls->options.plan->request->expressions;
	return all->has_condition && all->uses_result;
}

struct error *call_trace_store(struct calls *calls, struct caller *caller,
			       const struct held_call *call)
{
	return drops_at_end(calls) && caller->calls.count
		       ? held_calls_push(&caller->unsettled, *call)
		       : add_to_batch(calls, call);
}

struct error *call_trace_settle(struct calls *calls, struct caller *caller)
{
	if (caller->calls.count || !caller->unsettled.count)
		return NULL;
	vector_for_each(call, &caller->unsettled)
		TRY(add_to_batch(calls, call));
	held_calls_truncate(&caller->unsettled, 0);
	return NULL;
}

/* A call that was dropped at its entry never counted as a caller. */
struct error *call_trace_drop(struct calls *calls, struct caller *caller,
			      const struct open_call *call)
{
	if (!drops_at_end(calls) ||
	    call_aggregator_probe(&calls->aggregator, call->probe)->row.untimed)
		return NULL;
	held_calls_lift(&caller->unsettled, call->beneath.first_unsettled);
	return keeps_outliers(calls) ? outliers_drop_call(calls, caller, call) : NULL;
}
