/*
 * The two tracepoints that --off-cpu opens beside its context-switch samples: sched_switch for the
 * state in which a thread leaves its CPU, and sched_waking for its waker.
 *
 * Both are opened on the target only. sched_waking names the woken task with __perf_task, so
 * perf_tp_event also delivers it to that task's events, whoever the waker is. A cgroup's events
 * belong to CPUs and not to tasks, so they miss the wake-ups that come from outside it.
 */
#ifndef OPLITE_DAEMON_SAMPLING_SCHED_EVENTS_H
#define OPLITE_DAEMON_SAMPLING_SCHED_EVENTS_H

#include "daemon/perf/evlist.h"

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

/* Finds out whether this user may have them. */
void sched_events_init(struct sched_events *events);
void sched_events_deinit(struct sched_events *events);
struct error *sched_events_open(const struct sched_events *events, struct evlist *evlist,
				const struct perf_target *where);
/* Which wake-ups this recording cannot see; NULL if it sees them all. */
const char *sched_events_caveat(const struct sched_events *events,
				const struct target_options *target);

#endif
