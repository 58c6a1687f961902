/*
 * Keeps a long recording's memory level, and lets a new file begin from nothing: what is still
 * alive moves to fresh tables with new numbers, and all the rest is forgotten.
 */
#ifndef OPLITE_DAEMON_PIPELINE_COMPACTION_H
#define OPLITE_DAEMON_PIPELINE_COMPACTION_H

#include "daemon/pipeline/order.h"
#include "daemon/stacks/frame_resolver.h"
#include "daemon/target/cgroups.h"

/* The parts of a pipeline that hold its strings or numbers. */
struct compactable {
	struct frame_resolver *resolver;
	struct processes *processes;
	struct cgroups *cgroups;
	struct order *order;
};

struct table_bytes {
	uint64_t code; /* frames and stacks */
	uint64_t other;
};

/* Roughly what the tables take, with their counterparts in the writer. */
struct table_bytes compactable_bytes(const struct compactable *parts, uint32_t tasks);
/*
 * Call it once the JIT frames are released and the tally's batch is taken. The parts' pool is a new
 * one by then, but the old strings must last until this returns. No thread is left with a task.
 */
struct error *compact(const struct compactable *parts);

#endif
