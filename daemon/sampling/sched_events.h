/*
 * The two tracepoints that --off-cpu opens beside its context-switch samples: sched_switch for the
 * state in which a thread leaves its CPU, and sched_waking for its waker.
 *
 * Both are opened on the target only, so they see the wake-ups that its own threads make, and those
 * of interrupts that arrive while one of them runs. perf_tp_event also offers sched_waking to the
 * woken task's events, but current kernels' perf_swevent_event drops a sample for an event that is
 * not active. Seeing the rest would take events on whole CPUs, which watch every task.
 */
#ifndef OPLITE_DAEMON_SAMPLING_SCHED_EVENTS_H
#define OPLITE_DAEMON_SAMPLING_SCHED_EVENTS_H

#include "daemon/perf/evlist.h"

#define NO_SCHED_EVENTS_NOTE                                                                       \
	"wakers are not recorded, and a blocked thread counts as blocked until it runs again: "    \
	"the scheduler's tracepoints need tracefs, and root or CAP_PERFMON"

enum {
	SCHED_EVENTS = 2
};

/* A zeroed one opens nothing. */
struct sched_events {
	bool is_wanted, is_available;
	struct sched_tracepoint {
		uint64_t id;
		uint32_t field_offset;
		int trial_fd; /* kept, as the last close of a tracepoint waits for RCU */
	} tracepoints[SCHED_EVENTS];
};

/* A default ring's size for off-CPU, at least `pages`. rings_open halves it to what may be locked.
 */
size_t sched_events_ring_pages(size_t pages);
/* Finds out whether this user may have them. */
void sched_events_init(struct sched_events *events);
void sched_events_deinit(struct sched_events *events);
struct error *sched_events_open(const struct sched_events *events, struct evlist *evlist,
				const struct perf_target *where);

#endif
