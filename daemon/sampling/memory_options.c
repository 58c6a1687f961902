#include "daemon/sampling/memory_options.h"

#include "lib/store/memory_labels.h"

/* Where there are tracepoints, --weight names one of their fields. */
static struct error *take_weight(struct memory_request *request, struct label_options *labels,
				 const struct event_list *events)
{
	vector_for_each(event, &events->events) {
		if (event->tracepoint)
			return NULL;
	}
	vector_for_each(weight, &labels->weights) {
		request->weighs_period = !strcmp(weight->value, "period");
		if (!request->weighs_period && strcmp(weight->value, LATENCY_WEIGHT) != 0)
			return error_new(
				"--weight: with --memory it is latency or period, not '%s'",
				weight->value);
	}
	labels->weights.count = 0;
	return NULL;
}

static struct error *note_missing_addresses(struct event_list *events)
{
	vector_for_each(event, &events->events) {
		if (strstr(event->text, "mem-loads") || strstr(event->text, "mem-stores"))
			return event_list_note(
				events,
				"-e keeps no address, level or latency of %s; for those, write --memory in its place",
				event->name);
	}
	return NULL;
}

struct error *memory_options_finish(struct memory_request request, struct label_options *labels,
				    struct event_list *events)
{
	if (!request.loads && !request.stores)
		return note_missing_addresses(events);
	TRY(take_weight(&request, labels, events));
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	TRY(pmu_list_read(PMU_FOLDER, &pmus));
	struct error *error = event_list_add_memory(events, &pmus, &request);
	return error ? error_wrap(error, "--memory") : NULL;
}

bool event_has_data_addresses(const struct event_spec *event)
{
	struct perf_event_attr attr = event_attr(event);
	memory_prepare_attr(event, &attr);
	return access_kind_of(&attr) != ACCESS_NONE;
}

/* PERF_SAMPLE_WEIGHT has the same latency as the first part of WEIGHT_STRUCT, on any kernel. */
void memory_prepare_attr(const struct event_spec *event, struct perf_event_attr *attr)
{
	struct perf_event_attr with_address = *attr;
	with_address.sample_type |= PERF_SAMPLE_ADDR;
	if (event_samples_memory(event))
		attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	else if (attr->type == PERF_TYPE_SOFTWARE && access_kind_of(&with_address))
		*attr = with_address;
}

bool memory_wants_sample(const struct event_spec *event, const struct record *sample)
{
	const struct data_access *access = &sample->sample.access;
	return !event->memory.is_ibs || (event->memory.loads && data_access_is_load(access)) ||
	       (event->memory.stores && data_access_is_store(access));
}
