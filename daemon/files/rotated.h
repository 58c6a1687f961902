/*
 * The finished files in a rotating recorder's folder. One that waits to be shipped has an empty,
 * hidden file beside it, which outlasts the recorder and needs no room on a full disk.
 */
#ifndef OPLITE_DAEMON_FILES_ROTATED_H
#define OPLITE_DAEMON_FILES_ROTATED_H

#include "lib/base/file.h"

/* A time in nanoseconds and a size in bytes; 0 for no limit. */
struct limit {
	uint64_t time, size;
};

struct rotated_file {
	struct short_text name;
	struct file_stamp stamp;
	bool is_unshipped, is_in_future;
};

typedef VECTOR(struct rotated_file) rotated_list;

/* These set the time or the size: 10min is minutes, and 10M or 10mb megabytes. */
struct error *limit_parse_period(const char *text, struct limit *limit);
/* A wrong guess would delete files, so this refuses any 10m. */
struct error *limit_parse_keep(const char *text, struct limit *limit);

/* The profiles with such names, oldest first. Those dated in the future count as the oldest. */
struct error *rotated_list_read(int folder, rotated_list *files);
size_t rotated_count_unshipped(int folder);
/* Gives -1 and errno on failure. */
int rotated_open(int folder, const char *name);
struct error *rotated_mark_unshipped(int folder, const char *name);
void rotated_mark_shipped(int folder, const char *name);
/* Deletes the oldest files until the rest are within the limit. The newest, and the one just
 * finished, may exceed the size. */
struct error *rotated_prune(int folder, struct limit keep, const char *just_finished);
/* For a full disk. Gives false if it deleted nothing. */
bool rotated_delete_oldest(int folder);

#endif
