/* What perf_event has gained since Linux 4.18, the oldest kernel that we support. */
#ifndef OPLITE_GLUE_OPEN_FEATURES_H
#define OPLITE_GLUE_OPEN_FEATURES_H

#include <stdbool.h>
#include <stdint.h>

struct kernel_features {
	bool kernel_code; /* 5.1: records of BPF programs and trampolines */
	bool cgroups;     /* 5.7: each sample's cgroup */
	bool build_ids;   /* 5.12: in the records of mappings */
	bool lost_counts; /* 6.0: PERF_FORMAT_LOST */
};

/* By asking, as distributions backport them. */
struct kernel_features kernel_features_detect(void);

/* Before Linux 6.12, perf_event_alloc rejects inherit with PERF_SAMPLE_READ. */
bool can_read_inherited_events(void);

/* How far a time namespace puts our CLOCK_MONOTONIC ahead of the one that stamps records. */
int64_t monotonic_clock_offset(void);

#endif
