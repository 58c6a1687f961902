/* Pairs each thread's hits into calls, and times them. It makes no system call. */
#ifndef OPLITE_DAEMON_CALLS_CALLS_H
#define OPLITE_DAEMON_CALLS_CALLS_H

#include "daemon/calls/call_aggregator.h"
#include "daemon/calls/call_stack.h"
#include "daemon/stacks/unwinder.h"

struct calls_options {
	const struct plan *plan; /* NULL for a recording of samples */
	const int_list *cpus;    /* on which a call must begin; NULL or empty for any */
	int32_t own_pid;         /* whose calls are only our own doing */
	bool counts_whole_cpus;  /* and not each thread for itself */
	bool begins_in_exec;     /* so the first system call's entry is not seen */
};

struct calls {
	struct calls_options options;
	uint64_t start_time;
	struct unwinder *unwinder;
	struct row_batch *batch;
	struct call_aggregator aggregator;
	struct table threads, last_counts;
	uint32_t losses;
	uint64_t counted, traced, untraced, too_deep;
};

void calls_init(struct calls *calls, const struct calls_options *options, uint64_t start_time,
		struct unwinder *unwinder);
void calls_deinit(struct calls *calls);
/* The thread must have its task. */
struct error *calls_apply_hit(struct calls *calls, const struct record *record,
			      const struct thread *thread);
/* Takes note of switches, losses, forks and execs, and ignores other records. */
struct error *calls_apply_sideband(struct calls *calls, const struct record *record);
/* Puts what has changed in the batch, and forgets the threads that are gone. */
struct error *calls_flush(struct calls *calls, const struct processes *processes);
/* The same, at the end: calls in progress stay counted and untimed. */
struct error *calls_finish(struct calls *calls, uint64_t end_time);

#endif
