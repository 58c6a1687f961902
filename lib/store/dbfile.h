/* A profile as a file: its place in a session folder, its header, and its recorder's lock. */
#ifndef OPLITE_STORE_DBFILE_H
#define OPLITE_STORE_DBFILE_H

#include "lib/base/file.h"

#define SESSION_FOLDER "oprofile_data"
#define SYSTEM_SESSION_FOLDER "/var/lib/oprofile"
#define CURRENT_SESSION "current"
#define PREVIOUS_SESSION "previous"
#define EARLIER_SESSION "earlier-"
#define DBFILE_SUFFIX ".db"

/* What SQLite adds to a database's name for the files that it keeps beside it. */
extern const char *const dbfile_sidecars[3];

enum dbfile_kind {
	DBFILE_EMPTY,
	DBFILE_FOREIGN,
	DBFILE_OTHER_SQLITE,
	DBFILE_PROFILE
};

struct dbfile_header {
	enum dbfile_kind kind;
	bool uses_wal, is_perf_data;
	uint64_t size, expected_size;
};

struct dbfile_header dbfile_read_header(int fd);
/* Explains why a file with this header cannot be read, unless SQLite has to judge that. */
struct error *dbfile_check_header(const struct dbfile_header *header, const char *name,
				  bool has_log);

/* Refuses a path for other output if a profile is there. The path may be NULL. */
struct error *dbfile_protect(const char *path);

/* Marks the file as being recorded until the descriptor closes. False if another has. */
bool dbfile_lock(int fd);
bool dbfile_is_locked(int fd);

/* The file that a recorder is writing in the local session folder, or else the system's. */
bool dbfile_find_recording(struct path *path);

/* The name of a rotated file, such as 20240131T235900.250Z.db: its start in UTC. */
struct short_text dbfile_rotated_name(uint64_t started);
bool dbfile_is_rotated_name(const char *name);

/* A recording before the previous one, such as earlier-7.db. The numbers count up from 1. */
struct short_text dbfile_earlier_name(uint64_t number);
/* 0 for any other name. */
uint64_t dbfile_earlier_number(const char *name);

/*
 * These take the sidecars along, as a killed recorder's last commits are in its WAL. They give 0,
 * or -1 and errno.
 */
int dbfile_rename(int folder, const char *from, const char *to);
int dbfile_remove(int folder, const char *name);

#endif
