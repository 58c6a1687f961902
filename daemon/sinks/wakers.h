/* Who woke whom: from the numbers in a RECORD_WAKEUP to one of our threads and a waker's name. */
#ifndef OPLITE_DAEMON_SINKS_WAKERS_H
#define OPLITE_DAEMON_SINKS_WAKERS_H

#include "daemon/sinks/sink.h"

struct wakers {
	bool in_pid_namespace;
	struct table local_tids; /* by global tid; only in a pid namespace */
	struct table outsiders;  /* the names of wakers that are no part of the target */
};

void wakers_init(struct wakers *wakers, bool in_pid_namespace);
void wakers_deinit(struct wakers *wakers);
/* Ignores a global tid of 0. */
struct error *wakers_note_tid(struct wakers *wakers, int32_t global_tid, int32_t tid);
/* -1 for a thread that we have no number for. */
int32_t wakers_local_tid(const struct wakers *wakers, int32_t global_tid);
/* Interned, or a constant. NULL if out of memory. */
const char *wakers_name(struct wakers *wakers, const struct sink_context *context,
			const struct record *wakeup);
/* Drops the names, which can change, and ended threads. It must come before each compaction. */
void wakers_forget(struct wakers *wakers, const struct processes *processes);

#endif
