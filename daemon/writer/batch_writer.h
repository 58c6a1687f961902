/* Turns the pipeline's batches into rows of the database. */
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
void batch_writer_destroy(struct batch_writer *writer);

#endif
