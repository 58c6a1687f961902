/*
 * lib/store/write adds one run at a time to a database, in WAL mode. Readers see nothing until it
 * is committed. Naming, locking and rotating the file are the caller's business.
 */
#ifndef OPLITE_STORE_WRITE_WRITER_H
#define OPLITE_STORE_WRITE_WRITER_H

#include <stddef.h>

#include "lib/base/error.h"
#include "lib/store/model.h"

struct profile;
struct store;

/* Puts the tables in an empty file. `path` has no symbolic links; `name` is for messages. */
struct error *store_create(const char *path, const char *name);
/* Opens a profile to add a run to it. The first commit also upgrades an older format. */
struct error *store_open(const char *path, const char *name, struct store **store);
/* Drops what is not committed. */
void store_close(struct store *store);
DEFINE_CLEANUP(struct store *, store_close)

/* The store keeps the run's slice numbers itself; the run's strings must outlive the store. */
struct error *store_begin_run(struct store *store, const struct run *run, row_id *id);

/* Adds the row and sets *id if that is 0; otherwise replaces that row. */
#define store_put(store, row, id)                                                                  \
	store_put_row(store, _Generic(*(row)STORE_TABLES(ROW_TABLE)), row, id)
#define ROW_TABLE(id, type, member) , struct type : (id)
struct error *store_put_row(struct store *store, enum table_id table, const void *row, row_id *id);
/* Removes the single calls from this id on; the next call gets it again. */
struct error *store_remove_calls(struct store *store, row_id first);

/* Slices count from 0 in each run and never go back. */
struct error *store_add_samples(struct store *store, uint64_t slice, const struct sample *samples,
				size_t count);
struct error *store_add_loss(struct store *store, struct loss loss);
/* In the place of store_begin_run and all the rows: a profile of one run that is in memory. */
struct error *store_add_profile(struct store *store, const struct profile *profile);
/* The next commit stores it. */
void store_set_command_end(struct store *store, struct optional_i32 status, bool was_stopped);
/* Marks the run finished and commits nothing, so that another can begin. */
struct error *store_end_run(struct store *store, uint64_t duration);
struct error *store_commit(struct store *store, uint64_t duration);
/* Marks the run finished, and commits. */
struct error *store_commit_finished(struct store *store, uint64_t duration);
/* After that: checkpoints and removes the WAL, unless a reader prevents it. */
struct error *store_leave_log(struct store *store);
/* Both of these. */
struct error *store_finish(struct store *store, uint64_t duration);

/* Checkpoints a file that was renamed without its WAL. What is uncommitted is dropped. */
struct error *store_empty_log(struct store *store);
/* For compaction: the tasks and stacks so far get no more samples, so their caches are freed. */
void store_reset_id_cache(struct store *store);
/* Of the file once its WAL is checkpointed. */
struct error *store_size(const struct store *store, uint64_t *bytes);
/* Since it was opened, with those that its losses count as missing. */
uint64_t store_committed_samples(const struct store *store);

static inline uint64_t loss_missing_samples(const struct loss *loss)
{
	enum loss_cause cause = loss->cause;
	return cause == LOSS_OVERFLOW || cause == LOSS_DROPPED || cause == LOSS_UNSTORED
		       ? loss->count
		       : 0;
}

#endif
