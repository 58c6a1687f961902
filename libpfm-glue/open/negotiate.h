/*
 * libpfm-glue/open finds out what this kernel and user allow, adapts events to that, and explains
 * what perf_event_open refuses. It opens events for trial, and changes no setting.
 */
#ifndef OPLITE_GLUE_OPEN_NEGOTIATE_H
#define OPLITE_GLUE_OPEN_NEGOTIATE_H

#include <sys/types.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/message.h"
#include "libpfm-glue/open/trial.h"
#include "libpfm-glue/pmu.h"

/* perf_rotate_context moves multiplexed events up by one at each tick, so by now each has run. */
#define UNSCHEDULED_AFTER (250 * MILLISECOND)

/* With the control page, the 516 KiB that any user may lock for each CPU (perf_event_mlock_kb). */
enum {
	DEFAULT_RING_BYTES = 512 * 1024
};

/* perf_event_open, closed on exec. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
	      unsigned long flags);

/* An event that counts nothing, and that needs the least privilege of all. */
struct perf_event_attr dummy_event_attr(void);

/* The machine as the negotiation sees it, so that tests can make one up. */
struct perf_host {
	/* Gives 0 if these would open as one group, or errno. */
	int (*try_open)(const struct perf_host *host, const struct perf_event_attr *attrs,
			size_t count);
	enum trial_result (*try_sampling)(const struct perf_host *host,
					  const struct perf_event_attr *attr);
	const struct pmu_list *pmus;
	int cpu;                         /* where events are tried */
	const struct event_spec *leader; /* of the event that is being tried; may be NULL */
	bool whole_cpus;
	bool is_whole_machine; /* no cgroup or list of CPUs narrows it; for the caller to set */
	bool may_run_guests;   /* the target may be, or become, the host of a virtual machine */
	bool takes_stacks;     /* for the caller to set */
	double mhz;
	uint64_t max_frequency;
	int max_precision;
};

/* `whole_cpus` is whether events will follow CPUs rather than tasks. */
struct perf_host perf_host_detect(const struct pmu_list *pmus, bool whole_cpus);

/*
 * Changes the event in the ways that keep its meaning, so that it opens: it may leave out kernel
 * mode, guests, or a kind of core. Gives 0, or the errno that remains.
 */
int event_fit(const struct perf_host *host, struct event_spec *event);
/* Changes each event into one that works, and adds a note to the list for each change. */
struct error *events_negotiate(struct event_list *list, enum event_use use,
			       const struct perf_host *host);

/* What an attempt to open an event was about. */
struct open_attempt {
	const struct event_spec *event; /* NULL if it would fail for any */
	bool whole_cpus;
	pid_t other_process; /* one that we did not start, or 0 */
	bool in_group;
	size_t descriptors_needed;
};

/* Names the cause of a failed perf_event_open, and the smallest fix. */
MAKES_ERROR struct error *explain_open_failure(int errnum, const struct open_attempt *attempt);
/* Why an event of the list has had no counter in `waited` nanoseconds, with the fix. */
struct message explain_unscheduled(const struct event_list *list, const struct event_spec *event,
				   uint64_t waited);

#endif
