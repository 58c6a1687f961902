/* Stores the rows of calls that a batch brings, replacing those that were stored before. */
#ifndef OPLITE_DAEMON_WRITER_CALL_WRITER_H
#define OPLITE_DAEMON_WRITER_CALL_WRITER_H

#include "daemon/records/row_batch.h"
#include "lib/store/write/writer.h"

typedef VECTOR(row_id) row_ids;

/* Set the first two members of a zeroed one. */
struct call_writer {
	struct store *store;
	row_id run;
	/* By the pipeline's numbers. */
	row_ids ids[TABLE_COUNT];
	row_ids carried_timings; /* by their numbers after the compaction */
	row_id first_call;       /* of this run; 0 while it has none */
};

/* Each timing's task and stack must be ids already. */
struct error *call_writer_write(struct call_writer *writer, struct batch_calls *batch);
/* After a compaction, in which the probes keep their numbers, and carried timings get new ones. */
void call_writer_carry_over(struct call_writer *writer, struct call_writer *old);
void call_writer_deinit(struct call_writer *writer);

#endif
