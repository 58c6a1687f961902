/* Counts samples and losses, and gives each distinct frame and stack a number once. */
#ifndef OPLITE_DAEMON_STACKS_AGGREGATOR_H
#define OPLITE_DAEMON_STACKS_AGGREGATOR_H

#include "daemon/records/record.h"
#include "daemon/records/row_batch.h"
#include "lib/base/table.h"

struct path_step {
	uint32_t frame, stack;
};

struct aggregator {
	struct table frames, stacks;
	struct table samples, skidded, losses; /* since the last batch */
	struct table throttled;
	struct row_batch *batch; /* what is new since the last one was sent */
	/* By frame: its stack of one, which spares a flat sample a look-up. */
	VECTOR(uint32_t) roots;
	/* The previous stack, from its root: the next one usually shares a prefix with it. */
	VECTOR(struct path_step) last_path;
};

void aggregator_init(struct aggregator *aggregator, struct row_batch *batch);
void aggregator_deinit(struct aggregator *aggregator);
struct error *aggregator_frame(struct aggregator *aggregator, const struct batch_frame *frame,
			       uint32_t *number);
const struct batch_frame *aggregator_frame_at(const struct aggregator *aggregator, uint32_t number);
/* Replaces *stack, which is 0 at the root, by the stack that has this frame on top of it. */
struct error *aggregator_stack(struct aggregator *aggregator, uint32_t frame, uint32_t *stack);
/* A whole stack, from its frames with the innermost first. */
struct error *aggregator_path(struct aggregator *aggregator, const uint32_t *frames, size_t count,
			      uint32_t *stack);
uint32_t aggregator_stack_parent(const struct aggregator *aggregator, uint32_t stack);
uint32_t aggregator_stack_frame(const struct aggregator *aggregator, uint32_t stack);
struct error *aggregator_sample(struct aggregator *aggregator, const struct record *record,
				uint32_t task, uint32_t stack);
/* The stack is the interrupt's, into which the precise leaf has yet to be inserted. */
struct error *aggregator_skidded_sample(struct aggregator *aggregator, const struct record *record,
					uint32_t task, uint32_t stack, struct precise_leaf leaf);
struct error *aggregator_loss(struct aggregator *aggregator, const struct record *record,
			      enum loss_cause cause, uint64_t count, uint64_t nanoseconds);
/* Pairs a RECORD_THROTTLE with its RECORD_UNTHROTTLE. */
struct error *aggregator_throttling(struct aggregator *aggregator, const struct record *record);
/* Moves the counts into the batch. */
struct error *aggregator_close_batch(struct aggregator *aggregator);

#endif
