/* The sink that counts samples by second, event, task, CPU, labels and stack. */
#ifndef OPLITE_DAEMON_SINKS_COUNTS_H
#define OPLITE_DAEMON_SINKS_COUNTS_H

#include "daemon/sinks/sink.h"

struct field_plan;

/* `fields` may be NULL, and must outlive the pipeline. */
struct error *
counts_add_sink(struct sinks *sinks, const struct field_plan *fields,
		const int_list *auxiliary_events /* left out of sink.counted; may be NULL */);

#endif
