/*
 * Whether a hardware event that opens also gives samples. Intel's driver accepts PEBS for events
 * that lack it, a hypervisor may pass on no interrupts, and other users may hold every counter.
 */
#ifndef OPLITE_GLUE_OPEN_TRIAL_H
#define OPLITE_GLUE_OPEN_TRIAL_H

#include <linux/perf_event.h>
#include <stdbool.h>

enum trial_result {
	TRIAL_PASSED, /* or showed nothing, as for an event that our own code does not cause */
	TRIAL_SILENT, /* it counted many periods, and gave no sample */
	TRIAL_UNSCHEDULED
};

/* Runs this thread on the CPU until the event's first sample, which is usually microseconds. */
enum trial_result trial_sample(const struct perf_event_attr *attr, int cpu, bool whole_cpu);

#endif
