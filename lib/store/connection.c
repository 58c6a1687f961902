#include "lib/store/connection.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "config.h"
#include "lib/store/schema.h"
#include "lib/store/shm_guard.h"

enum {
	BUSY_WAIT_MS = 5000,
	MAX_VALUE_BYTES = 1 << 24,
	/* Steps of SQLite's virtual machine for each byte of a file. Our queries take about one. */
	STEPS_PER_BYTE = 8,
	STEPS_PER_CHECK = 10000,
	MAX_DEFAULT_BYTES = 64
};

/* SQLite gives no reason for this, and errno is then some earlier call's. */
static struct error *explain_failed_open(const struct connection *connection, const char *location)
{
	int longest = sqlite3_vfs_find(NULL)->mxPathname - (int)strlen("-journal");
	if (sqlite3_errcode(connection->db) != SQLITE_CANTOPEN || (int)strlen(location) <= longest)
		return connection_error(connection);
	return error_new(
		"the full path of %s is too long for SQLite, which takes %d bytes; use a folder nearer the root",
		connection->name, longest);
}

struct error *connection_open(struct connection *connection, const char *location, int flags,
			      const char *name)
{
	/*
	 * SQLite's memory statistics take a lock at each allocation. Only the first call has an
	 * effect.
	 */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	TRY_ALLOC(connection->name = strdup(name));
	TRY_ALLOC(connection->guard = shm_guard_create());
	if (sqlite3_open_v2(location, &connection->db, flags | SQLITE_OPEN_NOMUTEX,
			    shm_guard_vfs_name(connection->guard)))
		return explain_failed_open(connection, location);
	/* A stranger's file may hide any query in a view or trigger, so none is ever run. */
	sqlite3 *db = connection->db;
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_drop_modules(db, NULL);
	sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
	sqlite3_busy_timeout(db, BUSY_WAIT_MS);
	return connection_run(connection, "PRAGMA cell_size_check = ON");
}

/*
 * The WAL index needs MAP_SHARED, which vboxsf, 9p without a cache and FUSE with direct_io refuse.
 */
static bool can_map_shared(const char *path)
{
	int fd CLEANUP(close) = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	void *page = fd < 0 ? NULL : mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page && page != MAP_FAILED)
		munmap(page, 1);
	return page != MAP_FAILED;
}

struct error *connection_open_to_write(struct connection *connection, const char *path,
				       const char *name)
{
	bool can_share = can_map_shared(path);
	TRY(connection_open(connection, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, name));
	/* With the file to itself, SQLite keeps the WAL's index on the heap. */
	if (!can_share)
		TRY(connection_run(connection, "PRAGMA locking_mode = EXCLUSIVE"));
	return connection_check_format(connection);
}

void connection_close(struct connection *connection)
{
	sqlite3_close_v2(connection->db);
	shm_guard_destroy(connection->guard);
	free(connection->name);
	*connection = (struct connection){0};
}

struct error *connection_damaged(const struct connection *connection, const char *what)
{
	return error_new("%s is damaged (%s); use another copy or record again", connection->name,
			 what);
}

struct error *connection_overfull(const struct connection *connection)
{
	return connection_damaged(connection, "it seems to hold more than its size allows");
}

struct error *connection_error(const struct connection *connection)
{
	int last_errno = errno;
	if (shm_guard_has_fired(connection->guard))
		return error_new(
			"cannot use %s, as another program changed its -shm or -wal file; leave those alone while the profile is open",
			connection->name);
	const char *message = sqlite3_errmsg(connection->db);
	int cause = connection->db ? sqlite3_system_errno(connection->db) : 0;
	switch (sqlite3_errcode(connection->db)) {
	case SQLITE_NOMEM:
		return error_no_memory();
	case SQLITE_ERROR:
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_TOOBIG:
		return connection_damaged(connection, message);
	case SQLITE_INTERRUPT:
		return connection_overfull(connection);
	case SQLITE_FULL:
		return error_os(ENOSPC, "cannot write to %s", connection->name);
	case SQLITE_IOERR:
		/* SQLite does not note the cause of a write that fails in a commit. */
		cause = cause ? cause : last_errno;
		return error_os(cause ? cause : EIO, "cannot use %s", connection->name);
	default:
		if (cause)
			return error_os(cause, "cannot use %s: %s", connection->name, message);
		return error_new("cannot use %s: %s", connection->name, message);
	}
}

struct error *connection_run(const struct connection *connection, const char *sql)
{
	return sqlite3_exec(connection->db, sql, NULL, NULL, NULL) ? connection_error(connection)
								   : NULL;
}

struct error *connection_prepare(const struct connection *connection, const char *sql,
				 sqlite3_stmt **statement)
{
	return sqlite3_prepare_v2(connection->db, sql, -1, statement, NULL)
		       ? connection_error(connection)
		       : NULL;
}

struct error *connection_execute(const struct connection *connection, sqlite3_stmt *statement)
{
	struct error *error =
		sqlite3_step(statement) == SQLITE_DONE ? NULL : connection_error(connection);
	sqlite3_reset(statement);
	return error;
}

struct cursor connection_column_bytes(sqlite3_stmt *query, int column)
{
	const void *bytes = sqlite3_column_blob(query, column);
	return bytes ? cursor_over(bytes, (size_t)sqlite3_column_bytes(query, column))
		     : cursor_over("", 0);
}

struct error *connection_get_number(const struct connection *connection, const char *sql,
				    int64_t *number)
{
	sqlite3_stmt *query CLEANUP(sqlite3_finalize) = NULL;
	TRY(connection_prepare(connection, sql, &query));
	int status = sqlite3_step(query);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		return connection_error(connection);
	*number = status == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
	return NULL;
}

struct error *connection_get_last_id(const struct connection *connection, const char *table,
				     int64_t *id)
{
	char sql[64];
	snprintf(sql, sizeof(sql), "SELECT max(id) FROM %s", table);
	TRY(connection_get_number(connection, sql, id));
	return *id < 0 || *id > INT32_MAX ? connection_damaged(connection, "an id is out of range")
					  : NULL;
}

struct error *connection_is_in_wal(const struct connection *connection, bool *is_in_wal)
{
	sqlite3_stmt *query CLEANUP(sqlite3_finalize) = NULL;
	TRY(connection_prepare(connection, "PRAGMA journal_mode", &query));
	if (sqlite3_step(query) != SQLITE_ROW)
		return connection_error(connection);
	*is_in_wal = same_text((const char *)sqlite3_column_text(query, 0), "wal");
	return NULL;
}

struct visit {
	row_visitor *visitor;
	void *context;
	struct error *error;
};

static void visit_row(sqlite3_context *call, int count, sqlite3_value **values)
{
	(void)count;
	struct visit *visit = sqlite3_user_data(call);
	visit->error = visit->visitor(visit->context, values);
	if (visit->error)
		sqlite3_result_error_code(call, SQLITE_ABORT);
}

struct error *connection_visit(const struct connection *connection, const char *sql,
			       row_visitor *visitor, void *context)
{
	struct visit visit = {visitor, context, NULL};
	int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
	if (sqlite3_create_function(connection->db, "visit", -1, flags, &visit, visit_row, NULL,
				    NULL))
		return connection_error(connection);
	struct error *error = connection_run(connection, sql);
	sqlite3_create_function(connection->db, "visit", -1, flags, NULL, NULL, NULL, NULL);
	return error_first(visit.error, error);
}

static int is_out_of_steps(void *context)
{
	struct connection *connection = context;
	return (connection->steps_left -= STEPS_PER_CHECK) < 0;
}

void connection_set_step_limit(struct connection *connection, uint64_t bytes)
{
	connection->steps_left =
		(int64_t)(bytes < INT64_MAX / STEPS_PER_BYTE ? bytes * STEPS_PER_BYTE : INT64_MAX);
	sqlite3_progress_handler(connection->db, STEPS_PER_CHECK, is_out_of_steps, connection);
}

struct error *connection_check_table(const struct connection *connection, const char *table)
{
	enum {
		AT_DEFAULT = 4,
		AT_HIDDEN = 6
	};
	char sql[64];
	snprintf(sql, sizeof(sql), "PRAGMA table_xinfo(%s)", table);
	sqlite3_stmt *query CLEANUP(sqlite3_finalize) = NULL;
	TRY(connection_prepare(connection, sql, &query));
	int status;
	while ((status = sqlite3_step(query)) == SQLITE_ROW) {
		if (sqlite3_column_int(query, AT_HIDDEN) ||
		    sqlite3_column_bytes(query, AT_DEFAULT) > MAX_DEFAULT_BYTES)
			return connection_damaged(connection, "it has a computed column");
	}
	return status == SQLITE_DONE ? NULL : connection_error(connection);
}

struct error *connection_check_sources(const struct connection *connection,
				       const struct table_layout *layout)
{
	if (!schema_derives_values(layout, connection->format))
		return connection_check_table(connection, layout->name);
	/* A derivation may read any table. */
	for (size_t i = 0; i < TABLE_COUNT; i++)
		TRY(connection_check_table(connection, table_layouts[i].name));
	return NULL;
}

struct error *connection_check_format(struct connection *connection)
{
	int64_t application = 0, version = 0;
	TRY(connection_get_number(connection, "PRAGMA application_id", &application));
	TRY(connection_get_number(connection, "PRAGMA user_version", &version));
	if (application != APPLICATION_ID)
		return error_new("%s is an SQLite database, but not an oplite profile",
				 connection->name);
	if (version > FORMAT_VERSION)
		return error_new("%s has format %lld, but " PACKAGE_STRING
				 " reads only up to format %d; use a newer oplite",
				 connection->name, (long long)version, FORMAT_VERSION);
	if (version < 1)
		return connection_damaged(connection, "it has no format version");
	connection->format = (int)version;
	return NULL;
}
