/*
 * The sink that times each stretch that a thread spends off the CPU, and counts it under the stack
 * that it left from. A thread's waits and its clock samples never add up to more than it has lived.
 * A wake-up divides a wait into a blocked and a runnable part, which both get the waker's name.
 */
#ifndef OPLITE_DAEMON_SINKS_OFF_CPU_H
#define OPLITE_DAEMON_SINKS_OFF_CPU_H

#include "daemon/sinks/sink.h"
#include "daemon/sinks/wait_calls.h"

struct off_cpu_options {
	uint32_t event; /* the index of the event that samples context switches */
	/* The index of the clock that reports add waits to, or NO_EVENT; and its fixed period. */
	uint32_t clock_event;
	uint64_t clock_period;
	bool follows_tasks;             /* every thread in the records is a target */
	bool in_pid_namespace;          /* so tracepoints number threads differently */
	bool has_contexts;              /* samples have the label `context`, so waits get it too */
	const struct wait_calls *calls; /* borrowed; may be NULL */
};

struct error *off_cpu_add_sink(struct sinks *sinks, const struct off_cpu_options *options);

#endif
