/*
 * A sink makes rows of records that are in time order, such as counts of samples (counts.c),
 * off-CPU time (off_cpu.c) or timed calls (daemon/calls/). Each keeps its own state, and knows of
 * no other sink and no source. Sinks run on the pipeline thread, and use only what is in their
 * context.
 */
#ifndef OPLITE_DAEMON_SINKS_SINK_H
#define OPLITE_DAEMON_SINKS_SINK_H

#include "daemon/maps/tasks.h"
#include "daemon/stacks/compaction.h"
#include "daemon/stacks/unwinder.h"

/* The pipeline's parts. The pointers stay valid through a compaction. */
struct sink_context {
	const struct processes *processes;
	struct tasks *tasks;
	struct frame_resolver *resolver;
	struct unwinder *unwinder;
	struct aggregator *aggregator;
	struct pool *strings;
	struct row_batch *batch;
	const struct record_batch *ahead; /* records that were read, and are yet to be applied */
	uint64_t start_time;
};

struct sink;

struct sink_ops {
	/*
	 * Each record, after the processes and mappings have taken it in. `thread` is given for a
	 * sample or a hit, and is otherwise NULL.
	 */
	struct error *(*take)(struct sink *sink, const struct record *record,
			      struct thread *thread);

	/* The rest may be NULL. */

	/* At the end of each second and of each file: adds what has accrued so far. */
	struct error *(*flush)(struct sink *sink, uint64_t time);
	/* After a flush: moves the tasks, stacks and strings that it still needs. */
	struct error *(*carry_over)(struct sink *sink, struct compaction *compaction);
	/* In place of the last flush. */
	struct error *(*finish)(struct sink *sink, uint64_t end_time);
	void (*deinit)(struct sink *sink);
	/* For a sample that another sink counts: adds to *labels, and may replace *weight. */
	struct error *(*label)(struct sink *sink, const struct record *record,
			       const struct process *process, uint32_t *labels, uint64_t *weight);
};

/* It is the first member of the sink's own struct. */
struct sink {
	const struct sink_ops *ops;
	struct sink_context context;
	uint64_t counted; /* samples or calls, for the progress line */
};

struct sinks {
	struct sink_context context;
	VECTOR(struct sink *) all;
};

/* Gives a zeroed struct of this size, with its struct sink filled in. NULL if out of memory. */
void *sinks_add(struct sinks *sinks, const struct sink_ops *ops, size_t size);
void sinks_deinit(struct sinks *sinks);
struct error *sinks_take(struct sinks *sinks, const struct record *record, struct thread *thread);
struct error *sinks_label(const struct sinks *sinks, const struct record *record,
			  const struct process *process, uint32_t *labels, uint64_t *weight);
struct error *sinks_flush(struct sinks *sinks, uint64_t time);
struct error *sinks_carry_over(struct sinks *sinks, struct compaction *compaction);
struct error *sinks_finish(struct sinks *sinks, uint64_t end_time);
uint64_t sinks_counted(const struct sinks *sinks);

#endif
