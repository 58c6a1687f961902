/*
 * A copying collection of the pipeline's ids and strings. It bounds a long recording's memory, and
 * lets a new file begin from nothing. The pipeline empties its tables, and asks each holder of an
 * id or a string to carry it over. What no one carries over is freed.
 */
#ifndef OPLITE_DAEMON_STACKS_COMPACTION_H
#define OPLITE_DAEMON_STACKS_COMPACTION_H

#include "daemon/stacks/frame_resolver.h"

struct compaction {
	/* The last batch with the old numbers, whose strings are the old ones. Rows can still be
	 * added. */
	struct row_batch *last_batch;
	struct image_mover images;
	struct frame_resolver *resolver;
	struct aggregator old;
};

/* Empties the resolver's images and aggregator. Call compaction_deinit even if it fails. */
struct error *compaction_begin(struct compaction *compaction, struct frame_resolver *resolver,
			       struct row_batch *last_batch);
void compaction_deinit(struct compaction *compaction);
/* These replace the number, which may be 0. The process and the time give JIT code its name. */
struct error *compaction_move_frame(struct compaction *compaction, int32_t pid, uint64_t time,
				    uint32_t *frame);
struct error *compaction_move_stack(struct compaction *compaction, int32_t pid, uint64_t time,
				    uint32_t *stack);

#endif
