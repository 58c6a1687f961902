/*
 * daemon/files/ looks after the session folder: it claims, rotates, keeps and ships profiles. It
 * learns of a recording only through a run description, rotation points and row batches.
 *
 * This is the file that a recording writes, and those that follow it at each rotation point. An
 * always-on recorder drops and counts its samples while it cannot write, and then tries a new file.
 * From rotation_begin until the pipeline has ended, a struct rotation is the writer thread's.
 */
#ifndef OPLITE_DAEMON_FILES_ROTATION_H
#define OPLITE_DAEMON_FILES_ROTATION_H

#include <pthread.h>

#include "daemon/files/output.h"
#include "daemon/files/rotated.h"
#include "daemon/files/run_rows.h"
#include "daemon/writer/batch_writer.h"

struct rotation_options {
	struct limit rotate, keep;
	const char *on_rotate; /* NULL if files are not shipped */
	bool is_always_on, has_command;
};

static inline bool limit_is_set(struct limit limit)
{
	return limit.time || limit.size;
}

struct rotation_status {
	uint64_t size, unstored;
	uint64_t rotations;            /* that have been dealt with */
	uint64_t wants_rotation;       /* from this time on; 0 if it does not */
	char last_file[NAME_MAX + 1];  /* what the last rotation finished; empty if nothing */
	struct short_text last_period; /* the rotated name of the latest finished file */
	char problem[512];             /* why nothing is being stored; empty if all is well */
};

struct rotation {
	const struct rotation_options *options;
	struct output output;
	const struct run_description *description;
	struct run_ids ids;
	struct path shown, folder_path; /* these two never change once claimed */
	struct path database;
	struct output_options next_output;

	uint64_t started;   /* of the current file; 0 if that has no run */
	uint64_t delivered; /* samples that it should account for */
	uint64_t inherited; /* those among them that were dropped before it began */
	uint64_t gap_began, retry_delay;
	struct rotation_status status, published;
	pthread_mutex_t lock; /* for `published` */
};

#define ROTATION_NONE ((struct rotation){.output = OUTPUT_NONE, .lock = PTHREAD_MUTEX_INITIALIZER})

struct error *rotation_claim(struct rotation *rotation, const struct rotation_options *options,
			     const struct output_options *where);
/* At startup: on a full disk, deletes an old file if --keep allows, and gives whether it did. */
bool rotation_make_room_after(const struct rotation *rotation, struct error *error);
/* Gives the writer its store. The description must outlast the rotation. */
struct error *rotation_begin(struct rotation *rotation, const struct run_description *description,
			     const struct rotation_point *point, struct writer_options *writer);
/* A batch_watcher. */
struct error *rotation_watch(void *rotation, const struct row_batch *batch, struct error *failure,
			     struct writer_options *writer);
struct error *rotation_end(struct rotation *rotation, const struct rotation_point *point);
/* For any thread. */
struct rotation_status rotation_status(struct rotation *rotation);
void rotation_deinit(struct rotation *rotation);

#endif
