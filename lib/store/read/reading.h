/* What the readers of a file's rows and of its samples share. Private to lib/store. */
#ifndef OPLITE_STORE_READ_READING_H
#define OPLITE_STORE_READ_READING_H

#include "lib/store/connection.h"
#include "lib/store/read/profile.h"

/* No honest file holds more than this, counting what a recorder has committed since we looked. */
static inline uint64_t most_bytes(const struct profile_file *file)
{
	return 2 * file->size + (file->being_recorded ? 64 << 20 : 0);
}

/* Turns an id of the file into one of the profile. 0 if it names no row that has been read. */
static inline row_id resolve(const struct profile_file *file, enum table_id table, int64_t id)
{
	if (id < 1 || id > file->count[table])
		return 0;
	return file->leaves[table].count ? file->leaves[table].items[id - 1]
					 : file->first[table] + (row_id)id;
}

MAKES_ERROR struct error *profile_bad_value(const struct profile_file *file, const char *table,
					    const char *column);
struct error *profile_add_rows(struct profile *profile, enum table_id table, const void *rows,
			       size_t count);
/* Adds the rows that the profile does not have yet. */
struct error *profile_load_table(struct profile *profile, struct profile_file *file,
				 enum table_id table);

#endif
