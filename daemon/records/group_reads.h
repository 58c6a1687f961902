/*
 * In a {...}:S group only one event samples, and each sample reads every member's counter. The
 * decoder makes a record for each member, whose weight is what its counter has gained.
 */
#ifndef OPLITE_DAEMON_RECORDS_GROUP_READS_H
#define OPLITE_DAEMON_RECORDS_GROUP_READS_H

#include "lib/base/table.h"
#include "lib/base/vector.h"

/* A zeroed one is empty. */
struct group_reads {
	struct table last_values; /* of each copy of each counter */
	struct table exits;       /* of threads whose counters are still in that table */
	uint32_t losses;          /* how many records have told of lost samples */
	uint64_t samples; /* well-formed ones so far, whether or not any counter had gained */
};

struct record;

void group_reads_deinit(struct group_reads *reads);
/* For each record that is no sample. */
struct error *group_reads_note(struct group_reads *reads, const struct record *record);
/* After each pass over the rings: forgets the threads that had exited by the pass before. */
void group_reads_end_pass(struct group_reads *reads);

#endif
