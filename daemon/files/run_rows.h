/* Stores a source's run description as the run and event rows. */
#ifndef OPLITE_DAEMON_FILES_RUN_ROWS_H
#define OPLITE_DAEMON_FILES_RUN_ROWS_H

#include "daemon/records/run_description.h"
#include "lib/store/write/writer.h"

/* The run's events have consecutive ids, in the order of the description. */
struct run_ids {
	row_id run, first_event;
};

/* It does not commit. The description's strings must outlive the store. */
struct error *run_rows_begin(struct store *store, const struct run_description *description,
			     struct run_ids *ids);
/* Stores the events again, with their counts, and commits the run as finished. */
struct error *run_rows_end(struct store *store, struct run_ids ids,
			   const struct rotation_point *point);

#endif
