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
	if (call->value_count) {
		add_arguments(probe, call->values + 1, call->value_count - 1U, &arguments);
		row.arguments = text_string(&arguments);
	}
	if (call->value_count && result)
		add_result(probe, *result, &returned);
	row.result = returned.data;
	if (keeps_outliers(calls))
		return outliers_end_call(calls, caller, call, &row);
	TRY(pool_adopt(calls->sink.context.strings, &row.arguments));
	TRY(pool_adopt(calls->sink.context.strings, &row.result));
	return vector_push(&calls->sink.context.batch->calls.calls, row);
}
