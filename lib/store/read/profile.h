/*
 * lib/store/read loads one or more databases as a profile, through read-only connections.
 * Everything but the samples is loaded, with every id checked, so `items[id]` is always safe;
 * `items[0]` is a zeroed placeholder.
 */
#ifndef OPLITE_STORE_READ_PROFILE_H
#define OPLITE_STORE_READ_PROFILE_H

#include <sys/types.h>

#include "lib/base/pool.h"
#include "lib/base/vector.h"
#include "lib/store/model.h"

#define ANY_USER ((uid_t)-1)

#define PROFILE_TABLE(id, type, member) VECTOR(struct type)(member);

struct profile {
	struct pool strings; /* every string of every row is interned here */
	STORE_TABLES(PROFILE_TABLE)
	VECTOR(struct profile_file) files;
	/* Of a profile that was combined from others, whose slices are seconds of one clock. */
	struct profile_parts *parts;
	bool is_on_clock;
	uint64_t time_zero; /* on the clock: how far into slice 0 the earliest run began, in ns */
	/* Set before a file is added: `calls` and `branches`, which are large, then stay empty. */
	bool omits_large_tables;
	/* Likewise: frames may then lack addresses and lines, and stacks callers (leaves.h). */
	bool wants_only_leaves;
};

struct profile_file {
	const char *path;
	uint64_t size;
	bool being_recorded, is_archived;
	uid_t writer; /* its owner, or ANY_USER if others may have written to it too */
	/* Its rows have the ids from first[table] + 1 to first[table] + count[table]. */
	row_id first[TABLE_COUNT], count[TABLE_COUNT];
	/* In place of that if only leaves were loaded: the id of each frame and stack. */
	id_list leaves[TABLE_COUNT];
	struct profile_source *source;
	/* It is no database: its rows were made from another format, and these are its samples. */
	bool in_memory;
	VECTOR(struct sample) samples;
};

/* Each row of a table in turn, without the placeholder. */
#define profile_for_each(row, table)                                                               \
	for (__typeof__((table)->items[0]) *(row) = (table)->items + 1;                            \
	     (row) < (table)->items + (table)->count; (row)++)
#define profile_id_of(row, table) ((row_id)((row) - (table)->items))
/* The events or CPUs of one run, last first. Each run writes them after those of the one before. */
#define profile_for_each_of_run(row, table, id)                                                    \
	for (__typeof__((table)->items[0]) *(row) =                                                \
		     (table)->items + vector_count_up_to(table, run, id);                          \
	     (row) > (table)->items + 1 && (--(row))->run == (id);)

static inline const struct run *profile_run_of_event(const struct profile *profile, row_id event)
{
	return &profile->runs.items[profile->events.items[event].run];
}

static inline const struct frame *profile_top_frame(const struct profile *profile, row_id stack)
{
	return &profile->frames.items[profile->stacks.items[stack].frame];
}

/* Start from a zeroed profile. The file stays open, as of this moment, until it is released. */
struct error *profile_add_file(struct profile *profile, const char *path);
/* The same for a file in an archive: nothing beside it is read or made. */
struct error *profile_add_archived_file(struct profile *profile, const char *path);
/* Reads only the runs, which is quick. */
struct error *profile_peek_at_file(struct profile *profile, const char *path, bool is_archived);
/* Sets *row to a new zeroed row of the table and *id to its id. */
struct error *profile_new_row(struct profile *profile, enum table_id table, void **row, row_id *id);
/*
 * Opens a profile's only file again, and reads its runs and the rows that are new. Other rows that
 * were rewritten, as for late names, stay as they were. After an error, only deinit is safe.
 */
struct error *profile_catch_up(struct profile *profile);

/*
 * Between these two, the rows and samples of one run are added as if they came from a file. Their
 * strings must be the profile's own. A sample has no slice.
 */
struct error *profile_begin_memory(struct profile *profile, const char *path);
void profile_end_memory(struct profile *profile);
#define profile_add_row(table, row, id) (*(id) = (row_id)(table)->count, vector_push(table, row))
struct error *profile_add_sample(struct profile *profile, struct sample sample);

/*
 * Copies a database, as it was when it was added, into an empty file whose path has no links.
 * `name` is for messages.
 */
struct error *profile_copy_file(const struct profile_file *file, const char *path,
				const char *name);
/* Ends the read transactions, so that a recorder can checkpoint while a report is printed. */
void profile_release_files(struct profile *profile);
void profile_deinit(struct profile *profile);

/* Whether optime made it. Such a run has no samples. */
bool profile_run_has_probes(const struct profile *profile, row_id run);

struct profile_scan {
	/* Rows with their task, CPU, labels and slice, which takes far longer than the totals. */
	bool detailed;
	uint64_t first_slice, end_slice; /* for a detailed scan */
	struct error *(*on_sample)(void *context, const struct sample *sample);
	void *context;
	bool with_times; /* for a detailed scan: samples get `times` if their run has them */
};

/* Stands in for the files of a profile that has too many to keep open. */
struct profile_parts {
	struct error *(*scan)(struct profile_parts *parts, const struct profile_scan *scan);
	void (*release)(struct profile_parts *parts);
};

struct error *profile_scan(const struct profile *profile, const struct profile_scan *scan);

#endif
