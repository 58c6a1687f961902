#include "daemon/import/perf_memory.h"

#include "lib/store/memory_labels.h"
#include "libpfm-glue/memory_events.h"

#define WEIGHT_FIELDS (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

static bool has_accesses(const struct perf_header *header)
{
	vector_for_each(event, &header->attrs) {
		if (access_kind_of(&event->attr))
			return true;
	}
	return false;
}

/* The other members of a :S group take no samples, and weigh what their counters gained. */
static bool may_have_latency(const struct perf_attr *event)
{
	enum access_kind kind = access_kind_of(&event->attr);
	return (kind == ACCESS_HARDWARE || kind == ACCESS_STORE) &&
	       (event->attr.sample_type & WEIGHT_FIELDS) && event->attr.sample_period;
}

bool perf_memory_takes_weight(const struct perf_header *header, const char *weight)
{
	if (!same_text(weight, LATENCY_WEIGHT) && !same_text(weight, "period"))
		return false;
	vector_for_each(event, &header->attrs) {
		if (may_have_latency(event))
			return true;
	}
	return false;
}

/*
 * perf asks every event for a weight, and most leave it 0. The row is written before the rest of
 * the file is read, so an event with no samples so far is judged by its code.
 */
static bool has_latency(const struct perf_attr *event, const struct record_batch *first_batch)
{
	/* Most of its samples are no loads, or loads that hit, which have none. */
	if (starts_with(or_empty(event->name), "ibs_op"))
		return true;
	bool has_samples = false;
	vector_for_each(record, &first_batch->all) {
		if (record->type != RECORD_SAMPLE || record->event != event->event)
			continue;
		if (record->sample.access.latency)
			return true;
		has_samples = true;
	}
	return !has_samples && event->attr.type >= PERF_TYPE_RAW &&
	       intel_code_has_latency(event->attr.config);
}

void perf_memory_choose_weights(const struct perf_header *header, const char *weight,
				const struct record_batch *first_batch, event_rows *events)
{
	if (same_text(weight, "period"))
		return;
	vector_for_each(event, &header->attrs) {
		if (event->has_row && may_have_latency(event) &&
		    (same_text(weight, LATENCY_WEIGHT) || has_latency(event, first_batch)))
			events->items[event->event].weight_field = LATENCY_WEIGHT;
	}
}

struct error *perf_memory_add_sink(const struct perf_header *header, const event_rows *events,
				   const struct kernel_sources *kernel, struct sinks *sinks)
{
	if (!has_accesses(header))
		return NULL;
	int_list latency_events CLEANUP_VECTOR = {0};
	vector_for_each(event, events) {
		if (event_weighs_latency(event))
			TRY(vector_push(&latency_events, (int)(event - events->items)));
	}
	return memory_add_sink(sinks, kernel, &latency_events);
}

uint64_t perf_memory_kept_fields(const struct perf_attr *event, bool has_dropped_latency)
{
	if (event_type_is_hardware(event->attr.type) && !access_kind_of(&event->attr))
		return 0;
	return PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | (has_dropped_latency ? 0 : WEIGHT_FIELDS);
}

bool perf_memory_drops_latency(const struct record_batch *records, const event_rows *events)
{
	vector_for_each(record, &records->all) {
		if (record->type == RECORD_SAMPLE && record->sample.access.latency &&
		    record->event < events->count &&
		    !event_weighs_latency(&events->items[record->event]))
			return true;
	}
	return false;
}
