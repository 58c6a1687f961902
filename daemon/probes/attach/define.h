/*
 * Defines a plan's sites in the kernel. All sites of a probe kind are one trace event, told apart
 * by a field, so that a thread needs the same few descriptors however many functions are probed.
 * They are defined in tracefs, as an inherited event of the uprobe PMU would make the target's fork
 * fail (perf_uprobe_init reads the path from the forking process's memory).
 */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_DEFINE_H
#define OPLITE_DAEMON_PROBES_ATTACH_DEFINE_H

#include "daemon/probes/attach/owner.h"
#include "daemon/probes/plan/plan.h"

struct probe_event {
	uint64_t tracepoint; /* 0 if the plan does not use it */
	uint32_t offset;     /* of the first field in its records */
	uint32_t values;     /* after site, SP and return address: the result, registers, fetches */
	struct short_text name;
	VECTOR(uint32_t) probes; /* of each site, in the kernel's order */
};

/* A zeroed one has none. */
struct probe_events {
	struct probe_event all[HIT_KINDS];
};

/* A function that the kernel refuses is marked so in the plan, and noted. */
struct error *probes_define(struct plan *plan, struct probe_owner *owner,
			    struct probe_events *probe_events);
/* Stores in the plan how many hits the kernel missed (nmissed). */
void probes_read_misses(struct plan *plan, const struct probe_owner *owner,
			const struct probe_events *probe_events);
void probe_events_deinit(struct probe_events *probe_events);

#endif
