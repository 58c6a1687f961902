/* Opens each event of a list for one task or CPU, keeping groups together. */
#ifndef OPLITE_DAEMON_PERF_EVENT_SET_H
#define OPLITE_DAEMON_PERF_EVENT_SET_H

#include "libpfm-glue/open/negotiate.h"

struct perf_target {
	pid_t pid; /* a thread, a cgroup's descriptor, or -1 */
	int cpu;   /* or -1, and then `core` may name a kind of core */
	const struct pmu *core;
	bool is_cgroup;
	bool cores_only; /* for a further kind of core: the other events are open already */
	/* For counting, which opens each package-wide PMU's events apart from all others. */
	const struct pmu *only_package;
	bool skips_packages;
	bool paced_only;             /* only the events whose rate may change */
	struct open_attempt attempt; /* for the error */
};

/* Given to `opened` for an event that only leads another, and is none of the list's. */
#define AUXILIARY_EVENT UINT32_MAX

struct event_set_request {
	const struct event_list *events;
	const struct pmu_list *pmus;
	/* Adds what the caller needs to the event's own attributes. */
	void (*prepare)(void *context, const struct event_spec *event,
			struct perf_event_attr *attr);
	/* Takes the descriptor over, also on failure. */
	struct error *(*opened)(void *context, uint32_t event, const struct perf_event_attr *attr,
				int fd);
	void *context;
};

/* perf_open, there. */
int perf_target_open(const struct perf_target *perf_target, const struct perf_event_attr *attr,
		     int leader);
/* NULL if the failure only means that the thread has exited or the CPU has gone offline. */
struct error *perf_target_explain(const struct perf_target *perf_target, int errnum);
/* A target that has gone is no error. */
struct error *event_set_open(const struct event_set_request *request,
			     const struct perf_target *perf_target);

#endif
