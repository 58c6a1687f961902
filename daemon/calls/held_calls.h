/*
 * Calls that have ended, held until it is known whether a call above them is slow. They are in the
 * order of their ends (post-order), so all those beneath an open call are the tail of its thread's
 * list.
 */
#ifndef OPLITE_DAEMON_CALLS_HELD_CALLS_H
#define OPLITE_DAEMON_CALLS_HELD_CALLS_H

#include "lib/base/pool.h"
#include "lib/base/vector.h"
#include "lib/store/call_model.h"

struct held_call {
	struct call row; /* it owns the strings */
	uint64_t length; /* the wall time or, if the end was not seen, how long it seemed open */
	uint32_t level;  /* how many calls above it are not dropped */
};

typedef VECTOR(struct held_call) held_calls;

/* Copies the strings. */
struct error *held_calls_push(held_calls *list, struct held_call call);
/* Frees those from `first` on. */
void held_calls_truncate(held_calls *list, size_t first);
/*
 * Of those from `first` on, keeps the `limit` longest. No call outlasts its caller, so they still
 * form a tree. Each of the others is counted in its nearest kept caller, or else in `omitted`.
 */
struct error *held_calls_prune(held_calls *list, size_t first, size_t limit, uint64_t *omitted);
/* Moves those from `first` on up by one level, as their caller was dropped. */
void held_calls_lift(held_calls *list, size_t first);
/* A copy of the row whose strings are the pool's. */
struct error *held_call_export(const struct held_call *call, struct pool *strings,
			       struct call *row);

#endif
