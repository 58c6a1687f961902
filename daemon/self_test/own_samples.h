/* Samples a workload in a thread of ours with the recorder's own source and pipeline, in memory. */
#ifndef OPLITE_DAEMON_SELF_TEST_OWN_SAMPLES_H
#define OPLITE_DAEMON_SELF_TEST_OWN_SAMPLES_H

#include "daemon/sampling/sampler.h"
#include "daemon/self_test/own_accesses.h"
#include "daemon/self_test/workloads.h"

enum {
	MAX_OWN_EVENTS = MAX_WRITTEN_EVENTS
};

struct own_sampling {
	const struct pmu_list *pmus;
	const struct event_list *events; /* negotiated, and at most MAX_OWN_EVENTS */
	bool takes_stacks, misses_caches;
	uint64_t wanted; /* samples of the first event; it gives up if they do not come */
};

struct own_samples {
	struct own_event {
		uint64_t total, in_part[WORKLOAD_PARTS];
		uint64_t right_stacks;  /* whole, and with the true caller */
		uint64_t right_callers; /* whole or not */
		/* Branch records, and those that stay within one part. */
		uint64_t branches, loops_in_part[WORKLOAD_PARTS];
	} events[MAX_OWN_EVENTS];
	struct own_accesses accesses;
	struct event_usage usage[MAX_OWN_EVENTS];
	uint64_t counted_before[MAX_OWN_EVENTS]; /* between opening and the start; not in `usage` */
};

/* A warning from the recorder is an error. */
struct error *sample_own_workload(const struct own_sampling *sampling, struct own_samples *samples);

#endif
