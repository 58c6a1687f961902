/* The rows that say what perf recorded, where and how. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_ROWS_H
#define OPLITE_DAEMON_IMPORT_PERF_ROWS_H

#include "daemon/import/perf_source.h"
#include "lib/store/write/writer.h"

/* The source must outlive the store. */
struct error *perf_rows_begin(const struct perf_source *source, struct store *store, row_id *run,
			      row_id *first_event);

/* Its strings are the source's. */
struct run perf_rows_run(const struct perf_source *source);

#endif
