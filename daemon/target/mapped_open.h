/* Opens the very file that a process mapped, though its path may by now lead to another. */
#ifndef OPLITE_DAEMON_TARGET_MAPPED_OPEN_H
#define OPLITE_DAEMON_TARGET_MAPPED_OPEN_H

#include <sys/stat.h>

#include "daemon/records/record.h"
#include "lib/symbols/elf/code_identity.h"

struct opened_file {
	int fd; /* -1 if it could not be had, and then `problem` says why */
	const char *problem;
	struct build_id build_id;
	struct stat status;
	bool is_late;        /* it came to its path, or was changed, after the mapping was made */
	bool is_misfit;      /* with no descriptor: a file had the build id, but other segments */
	bool is_second_view; /* of a misfit: see code_is_second_view */
	bool is_unverified;  /* see struct image_source */
};

static inline struct file_mapping mapping_of(const struct mapped_file *map)
{
	return (struct file_mapping){map->start, map->size, map->offset};
}

/* `path` is the record's, without " (deleted)". */
struct opened_file open_mapped_file(const struct record *record, const char *path);
/* A copy of the vDSO, which is in no file. */
struct opened_file open_mapped_vdso(const struct record *record);
/* A descriptor of a copy of this process's own, or -1. */
int open_own_vdso(uint64_t size);
/* Whether the file at the path is still the one described. */
bool mapped_file_is_unchanged(const struct record *record, const char *path,
			      const struct stat *status);
/* Replaces the descriptor by one of a copy in memory, if it can. */
bool mapped_file_snapshot(int *fd, const struct stat *status);

#endif
