/* Stores each branch row once in a file, and then replaces its counts. */
#ifndef OPLITE_DAEMON_WRITER_BRANCH_WRITER_H
#define OPLITE_DAEMON_WRITER_BRANCH_WRITER_H

#include "daemon/records/row_batch.h"
#include "lib/store/write/writer.h"

struct stored_branch {
	row_id id, task, from, to;
};

/* By the sink's numbers, which outlast a compaction. */
typedef VECTOR(struct stored_branch) stored_branches;

static inline bool branch_is_stored(const stored_branches *stored, uint32_t number)
{
	return number < stored->count && stored->items[number].id;
}

/* The row's task and frames are read only the first time, when they must be the store's ids. */
struct error *branch_writer_put(stored_branches *stored, struct store *store,
				struct numbered_branch branch);

#endif
