/* One sample's walk from its leaf to its root. Private to unwinder.c and the unwind_*.c files. */
#ifndef OPLITE_DAEMON_STACKS_UNWIND_WALK_H
#define OPLITE_DAEMON_STACKS_UNWIND_WALK_H

#include "daemon/stacks/unwind_step.h"
#include "daemon/stacks/unwinder.h"

#define COMPLETE LOSS_CAUSES

/* The largest copy of a stack holds this many of the smallest frames. */
enum {
	MAX_FRAMES = 4096
};

struct chain {
	const uint64_t *addresses;
	size_t count;
};

struct walk {
	struct unwinder *unwinder;
	const struct record *record;
	struct process *process;
	struct chain kernel, user;
	bool chain_is_full;
	bool may_have_skipped; /* the last step, by a frame pointer in a JIT's code */
	enum loss_cause end;
};

/* unwinder.c. Adds the frame of a user address, or ends the walk if that is in no code. */
struct error *walk_add_user_frame(struct walk *walk, uint64_t address, uint32_t *frame);
/* With no CFI, *rule is the arch's in_frame if a guess is allowed. It lasts one call. */
struct error *walk_find_rule(const struct walk *walk, uint32_t frame, bool is_caller,
			     const struct unwind_rule **rule);
struct error *walk_add_callers(struct walk *walk, uint32_t leaf);
struct error *truncated_frame(struct frame_resolver *resolver, uint32_t *frame);

/* unwind_plain.c. Adds callers from *frame on, and leaves it at the first that needs more, or 0. */
struct error *walk_plain_frames(struct walk *walk, struct unwind_state *state, uint32_t *frame,
				bool *is_caller);

/* unwind_chain.c: the frame pointers that the kernel followed. The first frame has been added. */
struct error *walk_follow_chain(struct walk *walk, uint32_t frame);
struct error *walk_continue_by_chain(struct walk *walk, const struct unwind_state *state,
				     const struct unwind_rule *rule);
/* Inserts a placeholder for a missing caller between the last two frames. */
struct error *walk_mark_missing_caller(struct walk *walk);
const struct unwind_arch *walk_frame_arch(const struct walk *walk, uint32_t frame);
/* Whether the frame is the C library's caller of main, or of a thread's function. */
bool walk_calls_main(const struct walk *walk, uint32_t frame);

/* unwind_go.c. Adds the caller of a frame that may switch stacks, or ends the walk with *frame 0.
 */
struct error *walk_cross_go_stacks(struct walk *walk, struct unwind_state *state,
				   const struct unwind_rule *rule, bool is_caller, uint32_t *frame);
/* Ends the walk by the chain's entries from `next` on. `cause` is for a chain that breaks. */
struct error *walk_follow_go_chain(struct walk *walk, size_t next, enum loss_cause cause);

/* unwind_lbr.c: the calls that the hardware kept. The first frame has been added. */
bool walk_has_lbr(const struct walk *walk);
struct error *walk_follow_lbr(struct walk *walk, uint32_t frame);
/* For a precise sample: 0, unless skid is known to have taken the interrupt to another function. */
struct error *walk_find_lbr_callee(const struct walk *walk, uint32_t *callee);
/* After the walk of a precise kernel sample: skid in the kernel leaves its user frames right. */
struct error *walk_keep_lbr_callers(struct walk *walk);

/* unwind_guess.c: a step through code with no CFI, taken only if the stack confirms it. */
struct error *walk_step_without_data(struct walk *walk, struct unwind_state *state, bool is_caller,
				     const struct unwind_rule **rule, enum step_result *step);

/* unwind_osr.c. False until the frame's rule has been found. */
bool walk_is_in_osr(const struct walk *walk, uint32_t frame);
/* After a step out of such a frame, goes on to the method's true caller. */
void walk_skip_replaced_frame(const struct walk *walk, struct unwind_state *state);

/* unwind_precise.c. `interrupt` is room for a record, which the walk may point to. */
struct error *walk_precise_sample(struct walk *walk, struct record *interrupt);

#endif
