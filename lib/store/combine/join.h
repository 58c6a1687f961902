/*
 * Adds the rows of one profile to another. Code, stacks and programs that are alike become one
 * row, so a thousand files of one machine need little more memory than one. Private to lib/store.
 */
#ifndef OPLITE_STORE_COMBINE_JOIN_H
#define OPLITE_STORE_COMBINE_JOIN_H

#include "lib/store/read/profile.h"

/* For each row of a part, its id in the whole; 0 if it was left out. */
struct id_maps {
	VECTOR(row_id) of[TABLE_COUNT];
};
void id_maps_deinit(struct id_maps *maps);
/* Frees the large maps, which join_find_again can make anew. */
void id_maps_shrink(struct id_maps *maps);

/* Start from one that is zeroed but for `whole`. */
struct joiner {
	struct profile *whole;
	struct table shared[TABLE_COUNT];
};
void joiner_deinit(struct joiner *joiner);

/* Adds one run, which starts at this slice of the whole. */
struct error *join_run(struct joiner *joiner, const struct profile *part, row_id run,
		       uint64_t first_slice, struct id_maps *maps);
/* Adds the other rows of the runs that were added. */
struct error *join_rows(struct joiner *joiner, const struct profile *part, struct id_maps *maps);
/* For a part that has been read a second time. The whole gets no new rows. */
struct error *join_find_again(struct joiner *joiner, const struct profile *part,
			      struct id_maps *maps);

/* A slice of a part's run, as the whole numbers it. */
static inline uint64_t moved_slice(uint64_t slice, const struct run *from, const struct run *to)
{
	return to->first_slice + (slice > from->first_slice ? slice - from->first_slice : 0);
}

/* Gives false if the row refers to one that was left out. */
bool move_references(enum table_id table, void *row, const struct id_maps *maps);
/* The rows of a table, from the placeholder on. */
const void *profile_rows(const struct profile *profile, enum table_id table, size_t *count);

#endif
