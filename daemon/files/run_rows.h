/* The rows that say what was recorded, where and how. */
#ifndef OPLITE_DAEMON_FILES_RUN_ROWS_H
#define OPLITE_DAEMON_FILES_RUN_ROWS_H

#include <sys/utsname.h>

#include "daemon/records/rotation_point.h"
#include "lib/base/machine.h"
#include "lib/store/write/writer.h"

/* It holds the run's strings, so it must outlive the store. */
struct run_rows {
	const struct sampler *sampler; /* only what never changes is read from it */
	struct utsname system;
	struct cpu_info cpu;
	struct text command_line, target;
	struct run row;
	row_id run, first_event;
};

/* The row of one of the sampler's events, without its run. */
struct event run_rows_event(const struct sampler *sampler, size_t index,
			    const struct event_usage *usage, double kernel_share);
/* `run` has the user's choices; the rest is filled in. */
struct error *run_rows_init(struct run_rows *rows, struct run run, char *const *argv,
			    const struct sampler *sampler);
/* Begins a run at the seam, in any number of stores in turn. It does not commit. */
struct error *run_rows_begin(struct run_rows *rows, struct store *store,
			     const struct rotation_point *point);
/* Stores the events again, with how long each ran, and commits the run as finished. */
struct error *run_rows_end(struct run_rows *rows, struct store *store,
			   const struct rotation_point *point);
void run_rows_deinit(struct run_rows *rows);

#endif
