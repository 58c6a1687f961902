/* The N longest outermost calls so far, each with the calls beneath it. */
#ifndef OPLITE_DAEMON_CALLS_SLOWEST_H
#define OPLITE_DAEMON_CALLS_SLOWEST_H

#include "daemon/calls/held_calls.h"
#include "daemon/records/row_batch.h"

/* A min-heap by length. The outermost call is the last of each list. */
typedef VECTOR(held_calls) outlier_heap;

struct slowest {
	size_t limit;
	/* How long an unended call took is a guess, so it displaces none that was timed. */
	outlier_heap timed, unended;
	bool has_changed;
	size_t flushes_to_skip;
};

void slowest_deinit(struct slowest *slowest);
bool slowest_admits(const struct slowest *slowest, const struct held_call *call);
/* For a tree whose outermost call is admitted. Takes its memory, and leaves it empty. */
struct error *slowest_add(struct slowest *slowest, held_calls *tree);
/* If they have changed, sends them all, in place of those that were sent before. */
struct error *slowest_flush(struct slowest *slowest, bool is_last, struct pool *strings,
			    struct batch_calls *batch);

#endif
