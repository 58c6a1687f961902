/*
 * daemon/pipeline/ is everything between a source and the database. It puts records in time order,
 * applies them to the address spaces, and gives them to its sinks. Each second's rows go to a
 * writer thread. It knows a source only by its records, and a sink only as a struct sink.
 */
#ifndef OPLITE_DAEMON_PIPELINE_PIPELINE_H
#define OPLITE_DAEMON_PIPELINE_PIPELINE_H

#include "daemon/sinks/sink.h"
#include "daemon/writer/batch_writer.h"

struct pipeline;

/*
 * Called on the writer thread after each batch. It takes the batch's failure, if any, and gives
 * what should end the recording. After a rotation point it may put another store in `writer`.
 * While that has none, batches are dropped.
 */
typedef struct error *batch_watcher(void *context, const struct row_batch *batch,
				    struct error *failure, struct writer_options *writer);

struct pipeline_options {
	/* Its symbolizer's `offline` says for the whole pipeline whether the records are of this
	 * machine, now. */
	struct writer_options writer;
	batch_watcher *watcher; /* may be NULL */
	void *watcher_context;
	struct dump_keeper dump_keeper;
	/* How far the tables may grow before a compaction. If 0, it follows from `cpus`. */
	uint64_t compaction_bytes;
	size_t cpus; /* that are recorded whole */
	uint64_t start_time;
	int32_t recorder_pid; /* whose samples are set apart; 0 for none */
	bool in_pid_namespace;
	bool keeps_times; /* of each sample, as the run has a resolution */
	/* Code with no unwind data is taken to have a frame pointer only if it is anonymous. */
	bool trusts_only_unwind_data;
	bool unwinds;         /* samples may carry registers and stack memory */
	uint32_t chain_limit; /* kernel.perf_event_max_stack, or 0 for its default */
};

/* The store is the writer thread's until the pipeline is finished or destroyed. */
struct error *pipeline_create(const struct pipeline_options *options, struct pipeline **pipeline);
/* It starts with none. Add them before the first push. */
struct sinks *pipeline_sinks(struct pipeline *pipeline);
/* Takes the batch's records. Waits if the writer is far behind. */
struct error *pipeline_push(struct pipeline *pipeline, struct record_batch *records);
/* Stores all that is left, with its source lines. */
struct error *pipeline_finish(struct pipeline *pipeline, uint64_t end_time);
/* The samples or calls counted so far. It can be called from any thread. */
uint64_t pipeline_sample_count(const struct pipeline *pipeline);
void pipeline_destroy(struct pipeline *pipeline);
DEFINE_CLEANUP(struct pipeline *, pipeline_destroy)

#endif
