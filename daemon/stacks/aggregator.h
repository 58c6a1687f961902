/* Counts samples and losses, and gives each distinct frame and stack a number once. */
#ifndef OPLITE_DAEMON_STACKS_AGGREGATOR_H
#define OPLITE_DAEMON_STACKS_AGGREGATOR_H

#include "daemon/records/record.h"
#include "daemon/records/row_batch.h"
#include "lib/base/table.h"

struct path_step {
	uint32_t frame, stack;
};

struct tally {
	struct table frames, stacks;
	struct table samples, skidded, losses; /* since the last batch */
	struct table throttled;
	struct batch batch; /* what is new since the last one was sent */
	/* By frame: its stack of one, which spares a flat sample a look-up. */
	VECTOR(uint32_t) roots;
	/* From its root. The next stack has much of it in common. */
	VECTOR(struct path_step) last_path;
};

void tally_init(struct tally *tally);
void tally_deinit(struct tally *tally);
struct error *tally_frame(struct tally *tally, const struct batch_frame *frame, uint32_t *number);
const struct batch_frame *tally_frame_at(const struct tally *tally, uint32_t number);
/* Replaces *stack, which is 0 at the root, by the stack that has this frame on top of it. */
struct error *tally_stack(struct tally *tally, uint32_t frame, uint32_t *stack);
/* A whole stack, from its frames with the innermost first. */
struct error *tally_path(struct tally *tally, const uint32_t *frames, size_t count,
			 uint32_t *stack);
uint32_t tally_stack_parent(const struct tally *tally, uint32_t stack);
uint32_t tally_stack_frame(const struct tally *tally, uint32_t stack);
struct error *tally_sample(struct tally *tally, const struct record *record, uint32_t task,
			   uint32_t stack);
/* The stack is the interrupt's, in which the leaf has yet to be placed. */
struct error *tally_skidded_sample(struct tally *tally, const struct record *record, uint32_t task,
				   uint32_t stack, struct precise_leaf leaf);
struct error *tally_loss(struct tally *tally, const struct record *record, enum loss_cause cause,
			 uint64_t count, uint64_t nanoseconds);
/* Pairs a RECORD_THROTTLE with its RECORD_UNTHROTTLE. */
struct error *tally_throttling(struct tally *tally, const struct record *record);
/* Moves the counts into the batch. */
struct error *tally_close_batch(struct tally *tally);

#endif
