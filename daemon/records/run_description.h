/* What a source says of its recording, apart from the records: the rows of the run. */
#ifndef OPLITE_DAEMON_RECORDS_RUN_DESCRIPTION_H
#define OPLITE_DAEMON_RECORDS_RUN_DESCRIPTION_H

#include <limits.h>

#include "lib/base/clock.h"
#include "lib/base/pool.h"
#include "lib/base/vector.h"
#include "lib/store/model.h"

typedef VECTOR(struct cpu) cpu_rows;
typedef VECTOR(struct event) event_rows;

/* A zeroed one is empty. The rows' `run` is left 0, and records refer to events by their index. */
struct run_description {
	struct run run;
	cpu_rows cpus;
	event_rows events;
	VECTOR(struct note) notes;
	struct pool strings; /* for the text that the source does not keep itself */
};

#define DEFAULT_RESOLUTION (100 * SECOND / 1000000)

/* For --resolution: a power of ten from a microsecond to a second, which gives 0. */
struct error *parse_resolution(const char *text, uint64_t *resolution);

void run_description_deinit(struct run_description *description);
struct error *run_description_add_note(struct run_description *description, const char *text,
				       bool is_warning);

/*
 * A moment at which one file ends and the next begins. The start and the end of a recording are
 * such points too. It travels from the main thread to the writer in a RECORD_ROTATE.
 */
struct rotation_point {
	uint64_t wall_time;
	/* Of the file that ends. */
	uint64_t duration;
	event_rows events;               /* with their counts and times */
	struct optional_i32 exit_status; /* of the command, at the last point */
	bool was_stopped;
	char saved_as[NAME_MAX + 1]; /* empty unless the user has named it */
	/* Of the file that begins. */
	cpu_rows cpus;
};

void rotation_point_destroy(struct rotation_point *point);
DEFINE_CLEANUP(struct rotation_point *, rotation_point_destroy)

#endif
