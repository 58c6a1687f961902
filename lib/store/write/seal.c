#include "lib/store/write/seal.h"

#include "lib/store/connection.h"
#include "lib/store/schema.h"

/* For a report that is about to finish. Samples queue up meanwhile, so it is short. */
enum {
	TRIES = 10,
	MS_BETWEEN_TRIES = 20
};

struct error *store_read_history(const char *path, const char *name, struct file_history *history)
{
	struct connection connection DEINIT(connection_close) = {0};
	TRY(connection_open_to_write(&connection, path, name));
	int64_t started, is_period;
	TRY(connection_get_number(&connection, "SELECT min(started) FROM run", &started));
	const struct table_layout *runs = &table_layouts[TABLE_RUN];
	TRY(connection_check_sources(&connection, runs));
	struct text sql DEINIT(text_deinit) = {0};
	text_add(&sql, "WITH known(");
	schema_add_column_names(&sql, runs);
	text_add(&sql, ") AS (SELECT ");
	schema_add_column_values(&sql, runs, connection.format);
	text_add(&sql, " FROM run) SELECT count(*) = 1 AND max(is_rotated) FROM known");
	TRY(text_check(&sql));
	TRY(connection_get_number(&connection, sql.data, &is_period));
	*history = (struct file_history){(uint64_t)started, is_period != 0};
	return NULL;
}

struct error *store_seal(const char *path, const char *name, bool *is_sealed)
{
	struct connection connection DEINIT(connection_close) = {0};
	TRY(connection_open_to_write(&connection, path, name));
	sqlite3_busy_timeout(connection.db, 0);
	int status = SQLITE_BUSY;
	for (int i = 0; status == SQLITE_BUSY && i < TRIES; i++) {
		sqlite3_sleep(i ? MS_BETWEEN_TRIES : 0);
		status = sqlite3_exec(connection.db, "PRAGMA journal_mode = MEMORY", NULL, NULL,
				      NULL);
	}
	*is_sealed = status == SQLITE_OK;
	return status && status != SQLITE_BUSY ? connection_error(&connection) : NULL;
}

struct error *store_seal_copy(const char *path, const char *name, const char *copy_path)
{
	struct connection source DEINIT(connection_close) = {0};
	struct connection copy DEINIT(connection_close) = {0};
	TRY(connection_open_to_write(&source, path, name));
	TRY(connection_open(&copy, copy_path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, name));
	TRY(connection_run(&copy, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY"));
	sqlite3_backup *backup = sqlite3_backup_init(copy.db, "main", source.db, "main");
	int status = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
	if (sqlite3_backup_finish(backup) || status != SQLITE_DONE)
		return connection_error(&copy);
	/* The header came with the copy, and says WAL until it is read and changed. */
	return connection_run(&copy, "SELECT count(*) FROM run; PRAGMA journal_mode = MEMORY");
}
