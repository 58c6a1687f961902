/* Counts events for a target, without sampling. */
#ifndef OPLITE_DAEMON_COUNT_COUNTERS_H
#define OPLITE_DAEMON_COUNT_COUNTERS_H

#include "daemon/target/target.h"
#include "libpfm-glue/pmu.h"

struct counter_reading {
	uint64_t value, enabled, running;
};

struct counter_descriptor {
	int fd;
	size_t counter; /* its index in `all` */
	/* Of a group's leader: how many of the next descriptors are read with it. */
	size_t followers;
	bool is_grouped;
	/* If only some kinds of core have the event: it times the thread on one CPU of those. */
	bool is_clock;
};

/* One event for one thread or CPU. On a hybrid CPU, a thread has a descriptor for each kind of
 * core. */
struct open_counter {
	uint32_t event;
	int owner; /* the tid or CPU */
	bool has_clocks;
	struct counter_reading last, now;
};

/* Set the first three members of a zeroed one. */
struct counters {
	const struct target *target;
	const struct event_list *events;
	const struct pmu_list *pmus;

	VECTOR(struct open_counter) all;
	VECTOR(struct counter_descriptor) descriptors;
	bool may_miss_threads; /* the target kept starting threads while we attached */
};

struct count {
	uint32_t event;
	int owner; /* -1 unless they are kept apart */
	uint64_t measured;
	uint64_t scaled; /* scaled for multiplexing */
	uint64_t enabled, running;
};

typedef VECTOR(struct count) count_list;

struct error *counters_open(struct counters *counters);
/* Replaces the list by what was counted since the last reading, or since opening. */
struct error *counters_read(struct counters *counters, bool separate, count_list *counts);
/* Sets the flag of each event that has waited this long for a counter, and has never had one. */
struct error *counters_find_unscheduled(struct counters *counters, uint64_t waited,
					bool unscheduled[MAX_EVENTS]);
void counters_close(struct counters *counters);

static inline bool count_is_missing(const struct count *count)
{
	return count->enabled && !count->running;
}

/* OProfile's rule: below 1% off the PMU, the difference is not worth an estimate. */
bool counts_need_scaling(const count_list *counts);
double count_running_percent(const struct count *count);

#endif
