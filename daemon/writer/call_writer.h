/* Stores the rows of calls that a batch brings, replacing those that were stored before. */
#ifndef OPLITE_DAEMON_WRITER_CALL_WRITER_H
#define OPLITE_DAEMON_WRITER_CALL_WRITER_H

#include "daemon/records/row_batch.h"
#include "lib/store/write/writer.h"

/* Set the first two members of a zeroed one. */
struct call_writer {
	struct store *store;
	row_id run;
	/* By the pipeline's numbers. */
	VECTOR(row_id) ids[TABLE_COUNT];
};

/* Each timing's task and stack must be ids already. */
struct error *call_writer_write(struct call_writer *writer, struct batch_calls *batch);
/* After a compaction, in which only the probes keep their numbers. */
void call_writer_carry_over(struct call_writer *writer, struct call_writer *old);
void call_writer_deinit(struct call_writer *writer);

#endif
