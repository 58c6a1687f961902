/* Turns the fields of a tracepoint's sample into its labels and its weight. */
#ifndef OPLITE_DAEMON_SINKS_FIELD_LABELS_H
#define OPLITE_DAEMON_SINKS_FIELD_LABELS_H

#include "daemon/records/event_fields.h"
#include "daemon/sinks/sink.h"

struct field_labels {
	const struct field_plan *plan; /* may be NULL */
	struct table keys, values;     /* each value is printed once */
};

void field_labels_init(struct field_labels *fields, const struct field_plan *plan);
void field_labels_deinit(struct field_labels *fields);
/* At a compaction, which ends the life of the pipeline's strings. */
void field_labels_forget(struct field_labels *fields);
/* Adds to *labels, and replaces *weight if the event has a weight field. */
struct error *field_labels_apply(struct field_labels *fields, const struct sink_context *context,
				 const struct record *record, struct process *process,
				 uint32_t *labels, uint64_t *weight);

#endif
