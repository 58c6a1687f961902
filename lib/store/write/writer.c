#include "lib/store/write/writer.h"

#include "lib/base/clock.h"
#include "lib/base/table.h"
#include "lib/store/connection.h"
#include "lib/store/read/profile.h"
#include "lib/store/schema.h"
#include "lib/store/write/count_writer.h"
#include "lib/store/write/row_inserter.h"
#include "lib/store/write/wal.h"

struct known_context {
	struct context key;
	row_id id;
};

struct store {
	struct connection connection;
	struct row_inserter rows;
	struct count_writer counts;
	struct run run;
	row_id run_id;
	struct table contexts;
	struct wal wal;
	VECTOR(struct loss) dropped;   /* by event, while the WAL is full */
	uint64_t accounted, committed; /* samples, whether stored or counted as missing */
	bool has_begun;
	bool owes_journal_mode; /* we turned WAL on, and have committed nothing since */
};

struct error *store_create(const char *path, const char *name)
{
	struct connection connection DEINIT(connection_close) = {0};
	TRY(connection_open(&connection, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, name));
	struct text sql DEINIT(text_deinit) = {0};
	text_add(&sql, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; BEGIN;\n");
	schema_add_definition(&sql);
	schema_add_first_views(&sql);
	text_add(&sql, "COMMIT; PRAGMA journal_mode = WAL;");
	TRY(text_check(&sql));
	sqlite3_db_config(connection.db, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
	return connection_run(&connection, sql.data);
}

/* The upgrade is part of the transaction, so it is committed with the new run or not at all. */
static struct error *begin_transaction(struct connection *connection)
{
	/* Outside WAL mode, this also waits for readers, which would block the change to it. */
	TRY(connection_run(connection, "BEGIN EXCLUSIVE"));
	TRY(connection_check_format(connection));
	if (connection->format == FORMAT_VERSION)
		return NULL;
	for (size_t i = 0; i < TABLE_COUNT; i++)
		TRY(connection_check_table(connection, table_layouts[i].name));
	struct text sql DEINIT(text_deinit) = {0};
	schema_add_upgrade(&sql, connection->format);
	TRY(text_check(&sql));
	return connection_run(connection, sql.data);
}

/*
 * Turning WAL on writes to the file, and cannot be part of a transaction. So store_open only
 * rehearses, which finds what would refuse the run, and a start that fails changes no byte.
 */
static struct error *begin_writing(struct store *store)
{
	struct connection *connection = &store->connection;
	bool was_in_wal;
	TRY(connection_run(connection, "ROLLBACK"));
	TRY(connection_is_in_wal(connection, &was_in_wal));
	/* No fsync for a change to the header alone, as the target is running by now. */
	TRY(connection_run(connection, "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL"));
	store->owes_journal_mode = !was_in_wal;
	TRY(connection_run(connection,
			   "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608"));
	store->has_begun = true;
	return begin_transaction(connection);
}

struct error *store_open(const char *path, const char *name, struct store **result)
{
	struct store *store CLEANUP(store_close) = calloc(1, sizeof(*store));
	TRY_ALLOC(store);
	store->contexts = TABLE_OF(struct known_context);

	struct connection *connection = &store->connection;
	TRY(connection_open_to_write(connection, path, name));
	TRY(begin_transaction(connection));
	TRY(row_inserter_init(&store->rows, connection));
	TRY(count_writer_init(&store->counts, connection));
	*result = TAKE(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	row_inserter_deinit(&store->rows);
	count_writer_deinit(&store->counts);
	/* A file that stays in WAL mode needs sidecars, and so a folder that can be written. */
	if (store->owes_journal_mode) {
		error_free(connection_run(&store->connection, "ROLLBACK"));
		error_free(connection_run(&store->connection, "PRAGMA journal_mode = MEMORY"));
	}
	connection_close(&store->connection);
	table_deinit(&store->contexts);

	vector_free(&store->dropped);
	free(store);
}

struct error *store_put_row(struct store *store, enum table_id table, const void *row, row_id *id)
{
	TRY(row_inserter_put(&store->rows, table, row, id));
	return table == TABLE_EVENT ? count_writer_set_event(&store->counts, *id, row) : NULL;
}

struct error *store_remove_calls(struct store *store, row_id first)
{
	char sql[64];
	snprintf(sql, sizeof(sql), "DELETE FROM call WHERE id >= %u", first);
	TRY(connection_run(&store->connection, sql));
	store->rows.tables[TABLE_CALL].last_id = first - 1;
	return NULL;
}

struct error *store_begin_run(struct store *store, const struct run *run, row_id *id)
{
	/* A run that this store began is past all those before it, so they need not be read again.
	 */
	row_id first_run = store->has_begun ? store->rows.tables[TABLE_RUN].last_id : 0;
	if (!store->has_begun)
		TRY(begin_writing(store));
	int64_t first_slice;
	char sql[256];
	snprintf(sql, sizeof(sql),
		 "SELECT max(next) FROM (SELECT max(slice) + 1 AS next FROM sample UNION ALL"
		 " SELECT max(first_slice + duration / 1000000000 + 1) FROM run WHERE id >= %u)",
		 first_run);
	TRY(connection_get_number(&store->connection, sql, &first_slice));
	store->run = *run;
	store->counts.resolution = run->resolution;
	store->run.first_slice = store->run.totals_until = (uint64_t)first_slice;
	TRY(store_put(store, &store->run, &store->run_id));
	*id = store->run_id;
	return NULL;
}

static struct error *write_totals(struct store *store, uint64_t until)
{
	store->run.totals_until = until;
	return count_writer_write_totals(&store->counts);
}

static struct error *queue_sample(struct store *store, const struct sample *sample)
{
	struct context key = {sample->event, sample->task, sample->cpu, sample->labels};
	struct known_context *context = table_upsert(&store->contexts, &key, NULL);
	TRY_ALLOC(context);
	if (!context->id)
		TRY(store_put(store, &key, &context->id));
	store->accounted += sample->count;
	return count_writer_queue(&store->counts, context->id, sample);
}

static struct error *drop_samples(struct store *store, uint64_t slice, const struct sample *samples,
				  size_t count)
{
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		TRY(vector_extend_to(&store->dropped, sample->event + 1));
		struct loss *loss = &store->dropped.items[sample->event];
		if (!loss->count)
			*loss = (struct loss){.event = sample->event,
					      .slice = slice,
					      .cpu = -1,
					      .cause = LOSS_UNSTORED};
		loss->count += sample->count;
	}
	return NULL;
}

static struct error *write_dropped(struct store *store)
{
	if (!store->dropped.count)
		return NULL;
	vector_for_each(loss, &store->dropped) {
		if (loss->count)
			TRY(store_add_loss(store, *loss));
	}
	vector_free(&store->dropped);
	struct note note = {
		store->run_id,
		"samples were lost while another program kept a transaction open on this "
		"file, so that its log could not be emptied; end such transactions sooner",
		true};
	return store_put(store, &note, &(row_id){0});
}

struct error *store_add_samples(struct store *store, uint64_t slice, const struct sample *samples,
				size_t count)
{
	if (store->wal.is_full)
		return drop_samples(store, slice, samples, count);
	TRY(write_dropped(store));
	slice += store->run.first_slice;
	if (count_writer_totals_are_due(&store->counts, store->run.totals_until, slice))
		TRY(write_totals(store, slice));
	for (size_t i = 0; i < count; i++)
		TRY(queue_sample(store, &samples[i]));
	return count_writer_flush(&store->counts, slice);
}

struct error *store_add_loss(struct store *store, struct loss loss)
{
	store->accounted += loss_missing_samples(&loss);
	loss.run = store->run_id;
	loss.slice += store->run.first_slice;
	return store_put(store, &loss, &(row_id){0});
}

void store_reset_id_cache(struct store *store)
{
	table_deinit(&store->contexts);
	store->counts.stacks_were_compacted = true;
}

uint64_t store_committed_samples(const struct store *store)
{
	return store->committed;
}

struct error *store_size(const struct store *store, uint64_t *bytes)
{
	int64_t pages, page_size;
	TRY(connection_get_number(&store->connection, "PRAGMA page_count", &pages));
	TRY(connection_get_number(&store->connection, "PRAGMA page_size", &page_size));
	*bytes = (uint64_t)(pages * page_size);
	return NULL;
}

/* Each id goes up by that of the last row that its table had `before`. */
static struct error *put_moved_rows(struct store *store, enum table_id table, const void *rows,
				    size_t count, const row_id *before)
{
	const struct table_layout *layout = &table_layouts[table];
	char *row CLEANUP(free) = malloc(layout->row_size);
	TRY_ALLOC(row);
	for (size_t id = 1; id < count; id++) {
		memcpy(row, (const char *)rows + id * layout->row_size, layout->row_size);
		for (size_t i = 0; i < layout->column_count; i++) {
			const struct column *column = &layout->columns[i];
			void *field = row + column->offset;
			if (column->type == COLUMN_REFERENCE && *(row_id *)field)
				*(row_id *)field += before[column->target];
		}
		if (table == TABLE_LOSS)
			((struct loss *)row)->slice += store->run.first_slice;
		TRY(store_put_row(store, table, row, &(row_id){0}));
	}
	return NULL;
}

struct error *store_add_profile(struct store *store, const struct profile *profile)
{
	row_id before[TABLE_COUNT];
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		before[table] = store->rows.tables[table].last_id;
	TRY(store_begin_run(store, &profile->runs.items[1], &(row_id){0}));
#define PUT_TABLE(id, type, member)                                                                \
	if ((id) != TABLE_RUN)                                                                     \
		TRY(put_moved_rows(store, id, profile->member.items, profile->member.count,        \
				   before));
	STORE_TABLES(PUT_TABLE)
	vector_for_each(kept, &profile->files.items[0].samples) {
		struct sample sample = *kept;
		sample.event += before[TABLE_EVENT];
		sample.app += before[TABLE_APP];
		sample.task += before[TABLE_TASK];
		sample.stack += before[TABLE_STACK];
		TRY(queue_sample(store, &sample));
	}
	return count_writer_flush(&store->counts, store->run.first_slice);
}

static struct error *put_run(struct store *store, uint64_t duration)
{
	store->run.duration = duration;
	TRY(store_put(store, &store->run, &store->run_id));
	return row_inserter_flush(&store->rows);
}

static struct error *put_finished_run(struct store *store, uint64_t duration)
{
	store_reset_id_cache(store);
	if (count_writer_last_totals_are_due(&store->counts))
		TRY(write_totals(store, INT64_MAX));
	count_writer_settle(&store->counts);
	TRY(write_dropped(store));
	store->run.finished = true;
	return put_run(store, duration);
}

struct error *store_end_run(struct store *store, uint64_t duration)
{
	TRY(put_finished_run(store, duration));
	store->run_id = 0;
	return NULL;
}

static void note_commit(struct store *store)
{
	store->committed = store->accounted;
	store->owes_journal_mode = false;
}

struct error *store_commit(struct store *store, uint64_t duration)
{
	TRY(put_run(store, duration));
	bool has_committed;
	struct error *error = wal_commit(&store->wal, &store->connection, &has_committed);
	if (has_committed)
		note_commit(store);
	return error;
}

void store_set_command_end(struct store *store, struct optional_i32 status, bool was_stopped)
{
	store->run.exit_status = status;
	store->run.was_stopped = was_stopped;
}

struct error *store_commit_finished(struct store *store, uint64_t duration)
{
	TRY(put_finished_run(store, duration));
	TRY(connection_run(&store->connection, "COMMIT"));
	note_commit(store);
	return NULL;
}

struct error *store_finish(struct store *store, uint64_t duration)
{
	TRY(store_commit_finished(store, duration));
	return store_leave_log(store);
}

struct error *store_leave_log(struct store *store)
{
	/*
	 * Leaving WAL mode needs the file to itself, and does not wait for that. A report is soon
	 * gone. If a reader stays, the checkpoint has at least made the main file complete.
	 */
	sqlite3 *db = store->connection.db;
	for (uint64_t give_up = monotonic_now() + 2 * SECOND; monotonic_now() < give_up;) {
		int status = sqlite3_exec(db, "PRAGMA journal_mode = MEMORY", NULL, NULL, NULL);
		if (status != SQLITE_BUSY)
			return status ? connection_error(&store->connection) : NULL;
		sqlite3_sleep(20);
	}
	sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
	return NULL;
}

struct error *store_empty_log(struct store *store)
{
	sqlite3 *db = store->connection.db;
	if (!sqlite3_get_autocommit(db))
		TRY(connection_run(&store->connection, "ROLLBACK"));
	return sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL)
		       ? connection_error(&store->connection)
		       : NULL;
}
