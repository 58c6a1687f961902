#include "daemon/calls/metric_sources.h"

/* Context switches read the counters too, so the delta since the last read is this thread's. */
static struct error *read_counters(const struct hit *hit)
{
	const struct record *record = hit->record;
	struct last_count_key key = {hit->calls->options.counts_whole_cpus ? -1 : record->tid,
				     record->cpu};
	struct last_count *last = table_upsert(&hit->calls->last_counts, &key, NULL);
	TRY_ALLOC(last);
	for (uint32_t i = 0; record->values && i < record->values->count && i < READINGS; i++) {
		uint64_t value = record->values->items[i], before = last->values.values[i];
		hit->caller->now.values[i] += value >= before ? value - before : value;
		last->values.values[i] = value;
	}
	return NULL;
}

static struct error *add_span(struct calls *calls, const struct span *span,
			      const struct readings *passed)
{
	for (uint32_t i = 0; i < calls->options.plan->request->counters.events.count; i++)
		TRY(call_aggregator_counter(&calls->aggregator, span->timing, i,
					    passed->values[i] - span->recursive.values[i]));
	return NULL;
}

const struct metric_source counter_metrics = {.read = read_counters, .add_span = add_span};
