/* Counts samples and losses, and gives each distinct frame and stack a number once. */
#ifndef OPLITE_DAEMON_STACKS_AGGREGATOR_H
#define OPLITE_DAEMON_STACKS_AGGREGATOR_H

#include "daemon/records/record.h"
#include "daemon/records/row_batch.h"
#include "lib/base/table.h"

struct path_step {
	uint32_t frame, stack;
};

/* What one sample is counted under. */
struct sample_key {
	uint32_t event, task, stack, labels;
	int32_t cpu;
};

/* What the file has admitted, by hashes of the content, which outlast a compaction. */
struct label_limits {
	struct table keys, values, combinations;
};

struct aggregator {
	/* The pipeline sets these two. A time before the slice's start counts as its start. */
	bool keeps_times;
	uint64_t slice_start;
	struct table frames, labels;
	/* A direct-mapped cache of `frames`, small enough to stay in the CPU's. */
	VECTOR(struct recent_frame) recent_frames;
	VECTOR(struct stack) stacks;
	/* The numbers of the stacks that neither `roots` nor their parent's number leads to. */
	struct table branches;
	struct label_limits admitted;
	VECTOR(struct timed_sample) timed;     /* since the last batch */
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
/*
 * Replaces *labels, which is 0 for none, by the set that has this label too. The strings are the
 * pipeline's interned ones. `frame` is 0 unless the value is a code address. Past the file's
 * limits, the value becomes OTHER_LABEL_VALUE or OVERFLOW_LABEL_VALUE.
 */
struct error *aggregator_label(struct aggregator *aggregator, const char *key, const char *value,
			       uint32_t frame, uint32_t *labels);
/* The same with no limit, for a caller that bounds its values itself. They may be constants. */
struct error *aggregator_bounded_label(struct aggregator *aggregator, const char *key,
				       const char *value, uint32_t *labels);
/*
 * Admits the value if the key has fewer than `limit`. For a
 * caller that has a limit of its own or would rather not intern a refused value. `parent` is
 * ignored.
 */
struct error *aggregator_admit_value(struct aggregator *aggregator, struct label label,
				     uint32_t limit, bool *is_admitted);
/* At a compaction within one file: a value stays admitted or refused, so its count is exact. */
void aggregator_take_admitted(struct aggregator *aggregator, struct aggregator *old);
const struct label *aggregator_label_at(const struct aggregator *aggregator, uint32_t labels);
struct error *aggregator_sample(struct aggregator *aggregator, struct sample_key key, uint64_t time,
				uint64_t weight);
/* The stack is the interrupt's, into which the writer has yet to put the leaf. */
struct error *aggregator_skidded_sample(struct aggregator *aggregator, struct sample_key key,
					uint64_t time, uint64_t weight, struct precise_leaf leaf);
/* Whether the batch should be sent before its second is over. */
bool aggregator_is_full(const struct aggregator *aggregator);
struct error *aggregator_loss(struct aggregator *aggregator, const struct record *record,
			      enum loss_cause cause, uint64_t count, uint64_t nanoseconds);
/* Pairs a RECORD_THROTTLE with its RECORD_UNTHROTTLE. */
struct error *aggregator_throttling(struct aggregator *aggregator, const struct record *record);
/* Moves the counts into the batch. */
struct error *aggregator_close_batch(struct aggregator *aggregator);

/* For keys that must outlast a compaction, as pointers do not. The text may be NULL. */
static inline uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text ? text : "", text ? strlen(text) + 1 : 0);
}

#endif
