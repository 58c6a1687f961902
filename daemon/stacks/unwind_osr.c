/*
 * .NET's on-stack replacement (OSR) moves a running method into optimized code, whose frame is put
 * below the method's first frame. On x86-64 the new frame's record has an address in the first
 * code, but the frame pointer of the method's caller. Following it would show the method calling
 * itself, and would skip its caller.
 */
#include "daemon/stacks/unwind_walk.h"

bool walk_is_in_osr(const struct walk *walk, uint32_t frame)
{
	return frame < walk->unwinder->rules.count && walk->unwinder->rules.items[frame].is_osr;
}

/*
 * The first frame's record has the same frame pointer, and the true return address. There is none
 * to find from a prologue, where the step has used that very record.
 */
void walk_skip_replaced_frame(const struct walk *walk, struct unwind_state *state)
{
	uint64_t size = state->arch->word_size, fp = state->values[UNWIND_FP], saved, address;
	for (uint64_t slot = state->values[UNWIND_SP];
	     slot < fp && unwind_read_word(state, slot, &saved) == STEP_DONE; slot += size) {
		if (saved == fp && unwind_read_word(state, slot + size, &address) == STEP_DONE &&
		    address_space_find(&walk->process->maps, address - 1)) {
			state->values[UNWIND_IP] = address;
			state->values[UNWIND_SP] = slot + 2 * size;
			return;
		}
	}
}
