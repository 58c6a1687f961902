#include "lib/store/combine/additions.h"

#include "lib/base/pool.h"
#include "lib/store/connection.h"

struct addition {
	const char *name, *definition, *fill; /* `fill` copies a table's rows, or is NULL */
};

struct additions {
	struct pool strings;
	VECTOR(struct addition) all;
};

/* Tables come first, as the rest refer to them. */
static const char list_sql[] =
	"SELECT visit(name, sql, CASE WHEN type = 'table' THEN"
	"  printf('INSERT INTO main.\"%w\" SELECT * FROM old.\"%w\"', name, name) ELSE '' END)"
	" FROM (SELECT * FROM old.sqlite_master WHERE sql NOT NULL AND name NOT GLOB 'sqlite_*'"
	"  AND name NOT IN (SELECT name FROM main.sqlite_master)"
	"  ORDER BY type != 'table', rowid LIMIT -1)";

static void additions_deinit(struct additions *additions)
{
	vector_free(&additions->all);
	pool_deinit(&additions->strings);
}

static struct error *note_addition(void *context, sqlite3_value **values)
{
	struct additions *additions = context;
	const char *texts[3];
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		TRY_ALLOC(texts[i] = pool_intern(
				  &additions->strings,
				  or_empty((const char *)sqlite3_value_text(values[i]))));
	struct addition addition = {texts[0], texts[1], *texts[2] ? texts[2] : NULL};
	return vector_push(&additions->all, addition);
}

/* Only the first statement, which is all that SQLite has checked of a stored definition. */
static bool run_first(const struct connection *connection, const char *sql, const char *argument)
{
	sqlite3_stmt *statement CLEANUP(sqlite3_finalize) = NULL;
	return !sqlite3_prepare_v2(connection->db, sql, -1, &statement, NULL) &&
	       (!argument || !sqlite3_bind_text(statement, 1, argument, -1, SQLITE_STATIC)) &&
	       sqlite3_step(statement) == SQLITE_DONE;
}

struct error *store_copy_additions(const char *old_path, const char *new_path, const char *name)
{
	struct connection connection DEINIT(connection_close) = {0};
	struct additions additions DEINIT(additions_deinit) = {0};
	TRY(connection_open_to_write(&connection, new_path, name));
	if (!run_first(&connection, "ATTACH ? AS old", old_path))
		return connection_error(&connection);
	TRY(connection_visit(&connection, list_sql, note_addition, &additions));
	TRY(connection_run(&connection, "BEGIN"));
	vector_for_each(addition, &additions.all) {
		if (!run_first(&connection, addition->definition, NULL) ||
		    (addition->fill && !run_first(&connection, addition->fill, NULL)))
			return error_new("%s must be written anew, and your '%s' in it cannot be "
					 "copied (%s); drop that, or import into another file",
					 name, addition->name, sqlite3_errmsg(connection.db));
	}
	return connection_run(&connection, "COMMIT");
}
