/* The rows that branch records (LBR, BRS, BRBE) add to a profile. */
#ifndef OPLITE_STORE_BRANCH_MODEL_H
#define OPLITE_STORE_BRANCH_MODEL_H

#include "lib/store/call_model.h"

/* For each run of a file: past the first, new rows are pooled; past the second, they have no ends.
 */
enum {
	MAX_THREAD_BRANCHES = 100000,
	MAX_BRANCHES = 400000
};

/*
 * An edge is a taken branch, from its instruction to its target. A range is the code that ran
 * straight through, from one record's target to the next record's branch.
 */
struct branch {
	row_id event, task;
	row_id from, to; /* frames; both are 0 in a row for all that came past MAX_BRANCHES */
	bool is_range;
	bool is_pooled;   /* it counts for any thread of the task's program */
	const char *type; /* as perf names it; NULL if the records do not say */
	uint64_t count;
	/* The rest is only of edges. A record may be neither predicted nor mispredicted. */
	uint64_t predicted, mispredicted;
	uint64_t timed, cycles; /* the records that have cycles since the last one, and their sum */
	uint64_t wrong_path;    /* taken only speculatively */
};

static inline void branch_add(struct branch *sum, const struct branch *more)
{
	sum->type = sum->type ? sum->type : more->type;
	sum->count += more->count;
	sum->predicted += more->predicted;
	sum->mispredicted += more->mispredicted;
	sum->timed += more->timed;
	sum->cycles += more->cycles;
	sum->wrong_path += more->wrong_path;
}

#endif
