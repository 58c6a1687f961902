/* Applies one rule to the registers, reading the copy of the stack that came with the sample. */
#ifndef OPLITE_DAEMON_STACKS_UNWIND_STEP_H
#define OPLITE_DAEMON_STACKS_UNWIND_STEP_H

#include "daemon/records/stack_arena.h"
#include "lib/symbols/unwind/unwind_expression.h"

enum {
	MAX_PLAIN_SAVED = 12 /* what arm64 saves at most, with its frame record */
};

/*
 * The rule of an ordinary 64-bit frame, in one cache line: the CFA is a register plus an offset,
 * and the return address and the saved registers lie just below it.
 */
struct plain_rule {
	uint64_t found, lost; /* a bit for each register */
	int32_t cfa_offset;
	uint16_t depth; /* of the lowest slot, in bytes below the CFA; 0 if the rule is not plain */
	uint8_t cfa_base, count;
	uint16_t return_depth, depths[MAX_PLAIN_SAVED];
	uint8_t registers[MAX_PLAIN_SAVED];
};

struct plain_rule plain_rule_of(const struct unwind_rule *rule);
/* Does what unwind_step would. In any unusual case it changes nothing, and gives false. */
bool unwind_step_plainly(struct unwind_state *state, const struct plain_rule *rule);

struct unwind_state unwind_begin(const struct sampled_stack *stack);
/* Leaves the state as it was unless it is done. */
enum step_result unwind_step(struct unwind_state *state, const struct unwind_rule *rule);
/*
 * How many links of the frame-pointer chain, which the kernel followed too, lie below the current
 * frame's. False if the current frame is not on that chain.
 */
bool unwind_find_link(const struct unwind_state *state, const struct sampled_stack *stack,
		      size_t *links);
/* On arm64 a frame pointer gives only a bound for the caller's SP. Its rule has the rest. */
void unwind_recover_sp(struct unwind_state *state, const struct unwind_rule *rule);
/* Whether a function with this rule surely has its own link in that chain, or surely has none. */
bool rule_keeps_frame_pointer(const struct unwind_arch *arch, const struct unwind_rule *rule);
bool rule_omits_frame_pointer(const struct unwind_arch *arch, const struct unwind_rule *rule);

#endif
