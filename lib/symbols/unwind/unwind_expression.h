/* The DWARF expressions of call frame information (DWARF 5, section 2.5). */
#ifndef OPLITE_SYMBOLS_UNWIND_UNWIND_EXPRESSION_H
#define OPLITE_SYMBOLS_UNWIND_UNWIND_EXPRESSION_H

#include "lib/base/cursor.h"
#include "lib/symbols/elf/unwind_rule.h"

/* One frame's registers, and the copy of the stack. */
struct unwind_state {
	const struct unwind_arch *arch;
	uint64_t values[UNWIND_REGISTERS + 1]; /* the last is the CFA */
	uint64_t known;                        /* a bit for each value */
	const unsigned char *memory;
	uint64_t memory_address;
	size_t memory_size;
};

enum step_result {
	STEP_DONE,
	STEP_BEYOND_COPY,
	STEP_IMPOSSIBLE
};

static inline enum step_result unwind_read_word(const struct unwind_state *state, uint64_t address,
						uint64_t *word)
{
	size_t size = state->arch->word_size;
	if (address < state->memory_address)
		return STEP_IMPOSSIBLE;
	uint64_t offset = address - state->memory_address;
	if (state->memory_size < size || offset > state->memory_size - size)
		return STEP_BEYOND_COPY;
	struct cursor bytes = cursor_over(state->memory + offset, size);
	*word = size == sizeof(uint32_t) ? cursor_u32(&bytes) : cursor_u64(&bytes);
	return STEP_DONE;
}

/* It starts with the CFA on its stack, if that is known. */
enum step_result unwind_expression_evaluate(struct cursor code, const struct unwind_state *state,
					    uint64_t *result);
/*
 * Turns the common expressions into a plain value: those of PLT stubs, signal frames and realigned
 * stacks. With `loads`, the value is the word at the address that the expression gives.
 */
bool unwind_expression_reduce(struct cursor code, bool loads, const struct unwind_arch *arch,
			      uint64_t address, struct unwind_value *value);

#endif
