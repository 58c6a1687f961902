/* A copy of a database as it was when the profile was read, whatever its recorder does meanwhile.
 */
#include "lib/store/connection.h"
#include "lib/store/read/profile.h"

/* Otherwise the copy would read as a recording that was killed. */
static const char end_run_sql[] =
	"INSERT INTO note(run, text, is_warning) SELECT id,"
	"  'this copy was made while the recording went on, and ends early', 1"
	"  FROM run WHERE id = (SELECT max(id) FROM run) AND NOT finished;"
	"UPDATE run SET finished = 1 WHERE id = (SELECT max(id) FROM run)";

struct error *profile_copy_file(const struct profile_file *file, const char *path, const char *name)
{
	/* A combined profile keeps no connections. */
	struct profile again DEINIT(profile_deinit) = {0};
	if (!file->source) {
		TRY(profile_peek_at_file(&again, file->path, file->is_archived));
		file = again.files.items;
	}
	struct connection copy DEINIT(connection_close) = {0};
	TRY(connection_open(&copy, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, name));
	/* With the file to itself, SQLite needs no shared memory beside it. */
	TRY(connection_run(&copy, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY"));
	sqlite3_backup *backup =
		sqlite3_backup_init(copy.db, "main", file->source->connection.db, "main");
	int status = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
	if (sqlite3_backup_finish(backup) || status != SQLITE_DONE)
		return connection_error(&copy);
	if (file->being_recorded)
		TRY(connection_run(&copy, end_run_sql));
	/* The header came with the copy, and may say WAL. Only a read makes SQLite see that. */
	return connection_run(&copy, "SELECT count(*) FROM run; PRAGMA journal_mode = MEMORY");
}
