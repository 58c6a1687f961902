/*
 * Times each stretch that a thread spends off the CPU, and counts it under the stack that it left
 * from. A thread's waits and its clock samples never add up to more than it has lived.
 */
#ifndef OPLITE_DAEMON_STACKS_OFF_CPU_H
#define OPLITE_DAEMON_STACKS_OFF_CPU_H

#include "daemon/maps/processes.h"
#include "daemon/stacks/aggregator.h"

struct off_cpu_options {
	/* The index plus 1 of the clock that reports add waits to, and its fixed period. */
	uint32_t clock_event;
	uint64_t clock_period;
	bool follows_tasks; /* every thread that the records tell of is a target */
};

struct off_cpu {
	struct off_cpu_options options;
	struct aggregator *aggregator;
	struct processes *processes;
	const struct record_batch *ahead; /* records that were read, and are yet to be applied */
	/* Gives a task and a stand-in stack to a wait whose start was not seen. */
	struct error *(*resolve_unseen)(void *context, struct thread *thread);
	void *context;
	uint32_t event;
	uint64_t start_time, counted;
	bool is_paused;
	/* The latest stretch in which records may have been lost. */
	uint64_t gap_start, gap_end, next_check;
	bool is_gap_checked;
};

/* For a thread's switch off the CPU. Its task must be known. */
void off_cpu_begin(struct off_cpu *off_cpu, struct thread *thread, const struct record *record,
		   uint32_t stack);
/* For a thread that was found asleep. */
void off_cpu_begin_unseen(struct thread *thread, uint64_t time);
/* For a sample of any other event. */
void off_cpu_note_sample(const struct off_cpu *off_cpu, struct thread *thread,
			 const struct record *record);
/* For every record, once it has been applied to the processes. */
struct error *off_cpu_follow(struct off_cpu *off_cpu, const struct record *record);
/* Counts what each open wait has come to so far, so that each second has its own part. */
struct error *off_cpu_settle(struct off_cpu *off_cpu, uint64_t time);

#endif
