/*
 * lib/store/combine presents any number of databases as one profile, whose slices are the seconds
 * since the earliest run started. Name the files, choose among their runs, and then load. Only a
 * few files stay open; the others are read again for each scan. It never changes those files.
 */
#ifndef OPLITE_STORE_COMBINE_COMBINE_H
#define OPLITE_STORE_COMBINE_COMBINE_H

#include "lib/base/clock.h"
#include "lib/base/message.h"
#include "lib/store/read/profile.h"

enum part_flags {
	PART_ARCHIVED = 1,
	PART_OPTIONAL = 2,             /* if it cannot be read, warn and go on without it */
	PART_WITHOUT_LARGE_TABLES = 4, /* see profile.omits_large_tables */
};

struct found_run {
	struct run run;
	size_t part;
	row_id id; /* in its file */
	bool is_growing, is_unwanted;
};

/* Set the sink of a zeroed one. It must outlive the profile that is loaded. */
struct combination {
	const struct message_sink *sink;
	struct pool strings;
	VECTOR(struct found_run) runs;
	struct part_list *parts;
	size_t repeats; /* the runs that loading left out, as they came more than once */
};

void combination_deinit(struct combination *combination);
struct error *combination_add_file(struct combination *combination, const char *path,
				   unsigned flags);
/* Takes over a profile of one file, and leaves it zeroed. */
struct error *combination_add_profile(struct combination *combination, struct profile *profile);
/* When the earliest run started, wanted or not, in seconds since 1970. */
uint64_t combination_origin(const struct combination *combination);
/* Of copies of one run, the longest is taken. The profile starts zeroed, and must not move. */
struct error *combination_load(struct combination *combination, struct profile *profile);

bool are_one_run(const struct run *left, const struct run *right);
enum run_presence {
	RUN_ABSENT,
	RUN_PRESENT,
	RUN_PRESENT_IN_PART /* every copy there is shorter, as it was still being recorded */
};
/* Whether a profile, of which the runs are enough, already has a copy of this one. */
enum run_presence profile_find_run(const struct profile *profile, const struct run *run);
/* Marks such runs as unwanted, and sets *has_grown if one is there only in part. */
struct error *combination_skip_present(struct combination *combination,
				       const struct profile *profile, bool *has_grown);

/* folder.c. Adds a folder's databases by name, but not its earlier-N.db, which are unrelated. */
struct error *list_databases(const char *folder, struct pool *strings, string_list *paths);
/* The same with those. */
struct error *list_all_databases(const char *folder, struct pool *strings, string_list *paths);
bool has_databases(const char *folder);

/* The second since 1970 that a slice of a run stands for. */
static inline uint64_t slice_to_clock(const struct run *run, uint64_t slice)
{
	return run->started / SECOND + slice - run->first_slice;
}

#endif
