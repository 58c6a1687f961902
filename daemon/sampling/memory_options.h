/* operf's --memory, and what the sampler does for loads, stores and page faults. */
#ifndef OPLITE_DAEMON_SAMPLING_MEMORY_OPTIONS_H
#define OPLITE_DAEMON_SAMPLING_MEMORY_OPTIONS_H

#include "daemon/records/record.h"
#include "daemon/sampling/label_options.h"
#include "libpfm-glue/memory_events.h"

/* Adds the events, if any were asked for, and takes the --weight that is meant for them. */
struct error *memory_options_finish(struct memory_request request, struct label_options *labels,
				    struct event_list *events);

/* Whether the event's samples will have data addresses. */
bool event_has_data_addresses(const struct event_spec *event);
void memory_prepare_attr(const struct event_spec *event, struct perf_event_attr *attr);
/* IBS samples every kind of micro-op, so this is false for those that were not asked for. */
bool memory_wants_sample(const struct event_spec *event, const struct record *sample);

#endif
