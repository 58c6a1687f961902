/*
 * Every mapping of each process, with or without code, for naming data addresses. As with code,
 * munmap and mremap have no record, so a new mapping replaces whatever it overlaps.
 */
#ifndef OPLITE_DAEMON_MAPS_DATA_SPACE_H
#define OPLITE_DAEMON_MAPS_DATA_SPACE_H

#include "daemon/maps/processes.h"

#define ANONYMOUS_DATA "[anon]"
#define STACK_DATA "[stack]"
#define HEAP_DATA "[heap]"
#define REMAPPED_DATA "[remapped]"
#define UNKNOWN_DATA "[unknown]"

/* What is behind a mapping. */
struct backing {
	struct backing_key {
		const char *name; /* a file's own name, or one in brackets */
		/* Both are 0 unless it is mapped with MAP_SHARED. */
		uint64_t device, inode;
	} key;
};

/* Its mappings' `image` is the number of their backing. */
struct data_spaces {
	struct pool strings;
	struct table by_pid, backings;
	uint64_t overflows; /* each may have lost the record of a mapping */
};

void data_spaces_init(struct data_spaces *spaces);
void data_spaces_deinit(struct data_spaces *spaces);
/* Takes any record, in time order. */
struct error *data_spaces_apply(struct data_spaces *spaces, const struct record *record);
/* Forgets the processes that `processes` has forgotten, and the backings that no one maps. */
struct error *data_spaces_prune(struct data_spaces *spaces, const struct processes *processes);
/* The range is known to be anonymous, so mremap has replaced any file that is recorded in it. */
struct error *data_spaces_replace_files(struct data_spaces *spaces, int32_t pid, uint64_t start,
					uint64_t end);
/* For an address in no known mapping: whether only mremap can have put memory there. */
bool data_spaces_imply_remap(const struct data_spaces *spaces, int32_t pid, uint64_t address);

/* NULL if the process has no known mapping. It lasts until the next change. */
const address_space *data_space_of(const struct data_spaces *spaces, int32_t pid);
/* As address_space_find, which it also is for the pages into which the stack is about to grow. */
const struct mapping *data_space_find(const struct data_spaces *spaces, const address_space *space,
				      uint64_t address);

static inline const struct backing_key *data_backing(const struct data_spaces *spaces,
						     const struct mapping *mapping)
{
	return table_at(&spaces->backings, mapping->image - 1);
}

static inline bool backing_is_shared(const struct backing_key *backing)
{
	return backing->device || backing->inode;
}

static inline bool backing_is_file(const struct backing_key *backing)
{
	return *backing->name != '[' || backing_is_shared(backing);
}

#endif
