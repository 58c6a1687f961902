/*
 * What becomes of the profile that a new one replaces. In a session folder current.db becomes
 * previous.db, and that becomes earlier-N.db. A file named with --db becomes FILE.old. Nothing is
 * deleted until the new profile has begun, so the move can be undone.
 */
#ifndef OPLITE_DAEMON_FILES_HISTORY_H
#define OPLITE_DAEMON_FILES_HISTORY_H

#include "lib/base/file.h"
#include "lib/base/message.h"

enum {
	KEPT_RECORDINGS = 10,
	KEPT_BYTES = 1 << 30
};

struct history {
	bool is_session, is_quiet;
	/* The names that the old profile and the one before it were given; empty if none was. */
	char previous[NAME_MAX + 1], older[NAME_MAX + 1];
};

/* `shown` is the profile's path for messages, and its last part is its name in the folder. */
struct error *history_move_aside(struct history *history, int folder, const char *shown);
/* Restores the old profiles, replacing the new one. */
void history_undo(struct history *history, int folder, const char *shown);
/* Makes the move final: says what was replaced, and deletes what is past the limits. */
void history_commit(struct history *history, int folder, const char *shown);

/* Such as "'make -j8' of 2024-01-31 23:59:00 +0000". It must not be open in this process. */
struct message history_describe(int folder, const char *name);

#endif
