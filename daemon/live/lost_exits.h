/* Synthesizes the EXIT records that a full ring lost; otherwise their threads would leak. */
#ifndef OPLITE_DAEMON_LIVE_LOST_EXITS_H
#define OPLITE_DAEMON_LIVE_LOST_EXITS_H

#include "daemon/records/record.h"
#include "lib/base/table.h"

struct seen_thread {
	int32_t key, pid; /* the key is its tid */
	uint64_t forked, exited;
};

struct lost_exits {
	struct table threads;
	bool is_check_due;
	uint64_t next_sweep;
};

#define LOST_EXITS_NONE ((struct lost_exits){.threads = TABLE_OF(struct seen_thread)})

/* Notes the batch's threads. Within a second of a loss, adds an exit for each that has gone. */
struct error *lost_exits_pass(struct lost_exits *exits, bool missed_records,
			      struct record_batch *records);

#endif
