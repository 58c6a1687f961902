/*
 * The sink that times each stretch that a thread spends off the CPU, and counts it under the stack
 * that it left from. A thread's waits and its clock samples never add up to more than it has lived.
 */
#ifndef OPLITE_DAEMON_SINKS_OFF_CPU_H
#define OPLITE_DAEMON_SINKS_OFF_CPU_H

#include "daemon/sinks/sink.h"

struct off_cpu_options {
	uint32_t event; /* the index of the event that samples context switches */
	/* The index of the clock that reports add waits to, or NO_EVENT; and its fixed period. */
	uint32_t clock_event;
	uint64_t clock_period;
	bool follows_tasks;        /* every thread in the records is a target */
	bool counts_earlier_waits; /* of threads that the first scan of /proc finds asleep */
};

struct error *off_cpu_add_sink(struct sinks *sinks, const struct off_cpu_options *options);

#endif
