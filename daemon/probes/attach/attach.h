/* Opens the events through which the hits of probes arrive. */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_ATTACH_H
#define OPLITE_DAEMON_PROBES_ATTACH_ATTACH_H

#include "daemon/perf/event_set.h"
#include "daemon/perf/sampler.h"
#include "daemon/probes/attach/define.h"

/* It has no name or message outside the kernel. */
enum {
	KERNEL_ENOTSUPP = 524
};

/* What any user of the channel needs, and how its records are then decoded. */
struct perf_event_attr probe_event_attr(const struct probe_events *probe_events, enum hit_kind id,
					const struct stack_options *stacks);
struct stream probe_event_stream(const struct probe_events *probe_events, enum hit_kind id,
				 const struct perf_event_attr *attr);
/* For one thread or CPU of the sampler's target. */
struct error *probes_attach(struct sampler *sampler, const struct perf_target *perf_target,
			    uint32_t origin);
/* Closes them all. What they have written can still be drained. */
void probes_detach(struct sampler *sampler);
/* Before Linux 6.12, an inherited event's samples cannot hold the values of counters. */
bool can_read_inherited_events(void);

#endif
