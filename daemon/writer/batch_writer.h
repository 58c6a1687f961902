/*
 * daemon/writer/ turns the pipeline's row batches into rows of the database, and symbolizes their
 * frames on the way. It runs on the writer thread, and sees none of the pipeline's tables.
 */
#ifndef OPLITE_DAEMON_WRITER_BATCH_WRITER_H
#define OPLITE_DAEMON_WRITER_BATCH_WRITER_H

#include "daemon/records/row_batch.h"
#include "daemon/writer/symbolizer.h"

struct batch_writer;

struct writer_options {
	struct symbolizer_options symbolizer;
	row_id first_event; /* the run's events have ids in a row, in the order of the event list */
	bool is_always_on;  /* so it adds lines rarely from the start, and keeps its tables small */
};

struct error *batch_writer_create(const struct writer_options *options,
				  struct batch_writer **writer);
/* After its last batch it adds the source lines that are still missing, but does not commit them.
 */
struct error *batch_writer_write(struct batch_writer *writer, struct row_batch *batch);
/* After a compaction within one run: forgets all the pipeline's numbers but those of probes. */
struct error *batch_writer_restart(const struct writer_options *options,
				   struct batch_writer **writer);
void batch_writer_destroy(struct batch_writer *writer);

#endif
