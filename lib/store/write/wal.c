#include "lib/store/write/wal.h"

#include "lib/base/clock.h"
#include "lib/store/shm_guard.h"

/* A power cut loses at most this much more than a kill. An fsync for each commit costs too much. */
#define SYNC_INTERVAL (5 * SECOND)

static sqlite3_file *file_of(const struct connection *connection, int which)
{
	sqlite3_file *file = NULL;
	sqlite3_file_control(connection->db, "main", which, &file);
	return file && file->pMethods ? file : NULL;
}

/* The main file too, as a new one is made without waiting for the disk. */
static struct error *sync_files(const struct connection *connection)
{
	sqlite3_file *files[] = {file_of(connection, SQLITE_FCNTL_FILE_POINTER),
				 file_of(connection, SQLITE_FCNTL_JOURNAL_POINTER)};
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		if (files[i] && files[i]->pMethods->xSync(files[i], SQLITE_SYNC_NORMAL))
			return shm_guard_has_fired(connection->guard)
				       ? connection_error(connection)
				       : error_os(errno ? errno : EIO, "cannot write to %s",
						  connection->name);
	}
	return NULL;
}

static bool has_reached(const struct connection *connection, int mib)
{
	sqlite3_file *log = file_of(connection, SQLITE_FCNTL_JOURNAL_POINTER);
	sqlite3_int64 size = 0;
	return log && !log->pMethods->xFileSize(log, &size) && size >> 20 >= mib;
}

/* Through another connection, as one that is in a transaction cannot make a checkpoint. */
static bool readers_have_left(const struct connection *connection)
{
	struct connection other DEINIT(connection_close) = {0};
	struct error *error CLEANUP(error_free) =
		connection_open(&other, sqlite3_db_filename(connection->db, "main"),
				SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, connection->name);
	error = error ? error : connection_check_format(&other);
	int frames = 0, copied = 0;
	return error || (!sqlite3_wal_checkpoint_v2(other.db, NULL, SQLITE_CHECKPOINT_PASSIVE,
						    &frames, &copied) &&
			 copied == frames);
}

struct error *wal_commit(struct wal *wal, const struct connection *connection, bool *has_committed)
{
	*has_committed = false;
	if (wal->is_full && !readers_have_left(connection))
		return has_reached(connection, MAX_SPILLED_LOG_MIB)
			       ? error_new(
					 "the log of %s has reached %d MiB, as another program keeps a transaction open on it; end such transactions sooner",
					 connection->name, MAX_SPILLED_LOG_MIB)
			       : NULL;
	TRY(connection_run(connection, "COMMIT"));
	*has_committed = true;
	/* Skip the fsync at the first commit, which the profiled command is waiting for. */
	if (!wal->next_sync) {
		wal->next_sync = 1;
	} else if (monotonic_now() >= wal->next_sync) {
		wal->next_sync = monotonic_now() + SYNC_INTERVAL;
		TRY(sync_files(connection));
	}
	/* A TRUNCATE checkpoint waits up to the busy timeout, which is enough for most reports. */
	int status = has_reached(connection, MAX_LOG_MIB)
			     ? sqlite3_wal_checkpoint_v2(connection->db, NULL,
							 SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL)
			     : SQLITE_OK;
	wal->is_full = status == SQLITE_BUSY;
	if (status && !wal->is_full)
		return connection_error(connection);
	return connection_run(connection, "BEGIN IMMEDIATE");
}
