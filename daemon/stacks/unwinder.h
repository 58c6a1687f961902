/*
 * daemon/stacks/ turns a sample into the number of its stack, with kernel, module and user frames
 * as one, and counts samples by that number. It runs on the pipeline thread, and looks addresses
 * up in daemon/maps/.
 */
#ifndef OPLITE_DAEMON_STACKS_UNWINDER_H
#define OPLITE_DAEMON_STACKS_UNWINDER_H

#include "daemon/stacks/frame_resolver.h"
#include "daemon/stacks/unwind_step.h"
#include "daemon/target/stack_holes.h"

struct frame_rule {
	uint32_t number; /* in distinct_rules, from 1; 0 until it is looked up */
	bool may_guess, has_asked_calls_main, calls_main, is_osr;
};

struct recent_call {
	uint32_t offset, image, frame, rule;
};

/* Set the members down to chain_limit in a zeroed one, and then call unwinder_forget_frames. */
struct unwinder {
	struct frame_resolver *resolver;
	const struct images *images;
	struct aggregator *aggregator;
	bool trusts_only_unwind_data;
	uint32_t chain_limit; /* kernel.perf_event_max_stack */

	VECTOR(struct frame_rule) rules; /* by frame number */
	struct table distinct_rules;
	VECTOR(struct plain_rule) plain_rules;   /* one for each of those */
	VECTOR(struct recent_call) recent_calls; /* a direct-mapped cache */
	struct stack_holes holes;
	bool has_seen_full_lbr;
	VECTOR(uint32_t) frames; /* of the current sample, from its leaf */
	/* Of that sample too. Its frame is 0 unless the stack is the interrupt's and not its own.
	 */
	struct precise_leaf precise_leaf;
};

/* After a compaction, as the frames have new numbers. */
void unwinder_forget_frames(struct unwinder *unwinder);
void unwinder_deinit(struct unwinder *unwinder);
/* A flat sample is a stack of one. A cut stack is counted, and gets a root that says so. */
struct error *unwind_sample(struct unwinder *unwinder, const struct record *record,
			    struct process *process, uint32_t *stack);

#endif
