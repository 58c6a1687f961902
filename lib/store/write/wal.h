/* Syncs a writer's WAL, and bounds its size with checkpoints. Private to lib/store. */
#ifndef OPLITE_STORE_WRITE_WAL_H
#define OPLITE_STORE_WRITE_WAL_H

#include <stdint.h>

#include "lib/store/connection.h"

enum {
	MAX_LOG_MIB = 256,
	/* Rows for new code and tasks still spill into a full WAL. At this size, writing fails. */
	MAX_SPILLED_LOG_MIB = 512
};

struct wal {
	uint64_t next_sync;
	/* At MAX_LOG_MIB, with a reader blocking the checkpoint. Samples are then dropped. */
	bool is_full;
};

/* Commits and begins again. While the WAL is full, it leaves the transaction open instead. */
struct error *wal_commit(struct wal *wal, const struct connection *connection, bool *has_committed);

#endif
