/*
 * daemon/between/ times the interval from one event to another, for optime --between. Its source is
 * a probe session that also opens tracepoints, and its sink (intervals.h) pairs their records.
 */
#ifndef OPLITE_DAEMON_BETWEEN_SOURCE_H
#define OPLITE_DAEMON_BETWEEN_SOURCE_H

#include "daemon/between/endpoints.h"
#include "daemon/probes/attach/session.h"

/* Set endpoints.request in a zeroed one. */
struct between_source {
	struct probe_session session; /* its source is the one to record from */
	struct event_source_ops ops;
	const struct event_source_ops *probe_ops;
	struct endpoints endpoints;
	int_list cpus_with_ends;
};

/* Call between_source_close even if it fails. */
struct error *between_source_open(struct between_source *between,
				  const struct probe_request *request, const struct target *target,
				  struct finder *finder, const struct pmu_list *pmus,
				  const struct stack_options *stacks);
void between_source_close(struct between_source *between);

#endif
