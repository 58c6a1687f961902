/* Writes a combined profile into one database. */
#ifndef OPLITE_STORE_COMBINE_MERGE_H
#define OPLITE_STORE_COMBINE_MERGE_H

#include "lib/store/read/profile.h"
#include "lib/store/write/writer.h"

/*
 * In the place of all from store_begin_run to store_finish, and in one transaction. `rewritten` is
 * the file of the profile that the store will replace, or NULL.
 */
struct error *store_merge(struct store *store, const struct profile *profile, const char *rewritten,
			  uint64_t *samples);
/* Whether store_merge wrote any of its runs, which then need not have followed each other. */
bool profile_was_merged(const struct profile *profile);

#endif
