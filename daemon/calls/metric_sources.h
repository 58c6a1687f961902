/* What is measured over calls: wall and CPU time, or the counters of --events. */
#ifndef OPLITE_DAEMON_CALLS_METRIC_SOURCES_H
#define OPLITE_DAEMON_CALLS_METRIC_SOURCES_H

#include "daemon/calls/pairing.h"

/* The kernel's MAX_URETPROBE_DEPTH. */
enum {
	MAX_TRAMPOLINES = 64
};

/* time_metrics.c. It also counts the calls, and keeps the trace. */
extern const struct metric_source time_metrics;
void time_metrics_apply_switch(struct caller *caller, const struct record *record);

/* counter_metrics.c */
extern const struct metric_source counter_metrics;

/* A counter's last value: a thread's own on one CPU, or that of the whole CPU. */
struct last_count {
	struct last_count_key {
		int32_t tid, cpu;
	} key;
	struct readings values;
};

#endif
