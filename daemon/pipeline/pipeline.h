/*
 * Everything after the rings: time order, address spaces, and counting by stack. Each second's
 * counts go to a writer thread, which names and stores them.
 */
#ifndef OPLITE_DAEMON_PIPELINE_PIPELINE_H
#define OPLITE_DAEMON_PIPELINE_PIPELINE_H

#include "daemon/calls/calls.h"
#include "daemon/stacks/off_cpu.h"
#include "daemon/writer/batch_writer.h"

struct pipeline;

/* How far a recorder lets its tables grow before they are renewed. */
enum {
	COMPACTION_BYTES = 16 << 20
};

/*
 * Called on the writer thread after each batch. It takes the batch's failure, if any, and gives
 * what should end the recording. After a batch that renews it may put another store in `writer`.
 * While that has none, batches are dropped.
 */
typedef struct error *batch_watcher(void *context, const struct row_batch *batch,
				    struct error *failure, struct writer_options *writer);

struct pipeline_options {
	struct writer_options writer;
	batch_watcher *watcher; /* may be NULL */
	void *watcher_context;
	/* The tables are renewed once they have grown by this much. 0 for never, nor at a seam. */
	uint64_t compaction_bytes;
	struct calls_options calls;
	struct off_cpu_options off_cpu;
	uint64_t start_time;
	int32_t recorder_pid; /* whose samples are set apart; 0 for none */
	/* Pid 0 then means a task that we cannot see, and not the idle task. */
	bool in_pid_namespace;
	/* Code with no unwind data is taken to have a frame pointer only if it is anonymous. */
	bool trusts_only_unwind_data;
	bool unwinds;           /* samples may carry registers and stack memory */
	uint32_t chain_limit;   /* kernel.perf_event_max_stack, or 0 for its default */
	uint32_t off_cpu_event; /* the index plus 1 of the event that samples context switches, or 0
				 */
	bool counts_earlier_waits; /* of threads that a scan finds asleep */
	bool is_live;              /* the records are of processes that are in /proc now */
};

/* The store is the writer thread's until the pipeline is finished or destroyed. */
struct error *pipeline_create(const struct pipeline_options *options, struct pipeline **pipeline);
/* Takes the round's records. Waits if the writer is far behind. */
struct error *pipeline_push(struct pipeline *pipeline, struct record_batch *records);
/* Stores all that is left, with its source lines. */
struct error *pipeline_finish(struct pipeline *pipeline, uint64_t end_time);
/* The samples or calls counted so far. It can be called from any thread. */
uint64_t pipeline_sample_count(const struct pipeline *pipeline);
void pipeline_destroy(struct pipeline *pipeline);
DEFINE_CLEANUP(struct pipeline *, pipeline_destroy)

#endif
