/* Opens the events through which the hits of probes arrive. */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_ATTACH_H
#define OPLITE_DAEMON_PROBES_ATTACH_ATTACH_H

#include "daemon/perf/evlist.h"
#include "daemon/perf/stack_options.h"
#include "daemon/probes/attach/define.h"

/* The kernel's ENOTSUPP, which has no name or message in user space. */
enum {
	KERNEL_ENOTSUPP = 524
};

/* What any user of that kind of hit needs, and how its records are then decoded. */
struct perf_event_attr probe_event_attr(const struct probe_events *probe_events, enum hit_kind id,
					const struct stack_options *stacks);
struct stream probe_event_stream(const struct probe_events *probe_events, enum hit_kind id,
				 const struct perf_event_attr *attr);
/* A probe session's `open`. It is needed on every CPU, as a call can end on another than it began
 * on. */
struct error *probes_attach(struct event_source *source, const struct opening *opening);

#endif
