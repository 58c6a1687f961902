/* A defensive SQLite connection whose errors name the file. Private to lib/store. */
#ifndef OPLITE_STORE_CONNECTION_H
#define OPLITE_STORE_CONNECTION_H

#include <sqlite3.h>
#include <stdint.h>

#include "lib/base/cursor.h"
#include "lib/base/text.h"

struct connection {
	sqlite3 *db;
	struct shm_guard *guard;
	char *name; /* for messages */
	int64_t steps_left;
	int format; /* the file's, once connection_check_format has passed it */
};

/* What a file of a profile is read through. */
struct profile_source {
	struct connection connection;
};

/* `location` is what SQLite opens. Close the connection even if this fails. */
struct error *connection_open(struct connection *connection, const char *location, int flags,
			      const char *name);
/* Also checks the format. No other connection of this process may hold a lock on the file. */
struct error *connection_open_to_write(struct connection *connection, const char *path,
				       const char *name);
void connection_close(struct connection *connection);
/* Explains the last call that failed. */
MAKES_ERROR struct error *connection_error(const struct connection *connection);
MAKES_ERROR struct error *connection_damaged(const struct connection *connection, const char *what);
MAKES_ERROR struct error *connection_overfull(const struct connection *connection);
struct error *connection_run(const struct connection *connection, const char *sql);
struct error *connection_prepare(const struct connection *connection, const char *sql,
				 sqlite3_stmt **statement);
/* Runs one that gives no rows, and leaves it ready to run again. */
struct error *connection_execute(const struct connection *connection, sqlite3_stmt *statement);
/*
 * Runs a query that passes its columns to the SQL function visit(), and gives one row. That takes
 * half the time of stepping through the rows.
 */
typedef struct error *row_visitor(void *context, sqlite3_value **values);
struct error *connection_visit(const struct connection *connection, const char *sql,
			       row_visitor *visitor, void *context);
/* A blob of the current row, until the next step. NULL is empty. */
struct cursor connection_column_bytes(sqlite3_stmt *query, int column);
/* The first value of a query's first row, or 0. */
struct error *connection_get_number(const struct connection *connection, const char *sql,
				    int64_t *number);
/* 0 for an empty table. It fits in a row_id. */
struct error *connection_get_last_id(const struct connection *connection, const char *table,
				     int64_t *id);
struct error *connection_is_in_wal(const struct connection *connection, bool *is_in_wal);
/*
 * Limits all further queries to a few passes over this many bytes. In a crafted file, B-tree pages
 * can share their children, so that a small file seems to have endless rows.
 */
void connection_set_step_limit(struct connection *connection, uint64_t bytes);
/* Refuses a table whose values would have to be computed. */
struct error *connection_check_table(const struct connection *connection, const char *table);
struct table_layout;
/* The same for all that is read in order to load a table's rows. */
struct error *connection_check_sources(const struct connection *connection,
				       const struct table_layout *layout);
/* Refuses a file that is not ours, or is of a newer format. */
struct error *connection_check_format(struct connection *connection);

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)

#endif
