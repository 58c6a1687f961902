/*
 * Infers the rule for code that has no unwind data, such as most NASM assembly. It follows the
 * instructions from an address to a return, and tracks what they do to the registers on the way.
 * Private to lib/symbols.
 */
#ifndef OPLITE_SYMBOLS_UNWIND_UNWIND_SCAN_H
#define OPLITE_SYMBOLS_UNWIND_UNWIND_SCAN_H

#include "lib/symbols/elf/segment_reader.h"
#include "lib/symbols/elf/unwind_rule.h"

/* RULE_MISSING if no path shows where the return address is. */
struct unwind_rule unwind_scan(struct segment_reader *code, const struct unwind_arch *arch,
			       uint64_t address, bool follows_call);
/* How many bytes, up to about `limit`, run straight on before a jump or a function that they call.
 */
uint64_t unwind_scan_straight_size(struct segment_reader *code, const struct unwind_arch *arch,
				   uint64_t address, uint64_t limit);
bool unwind_scan_follows_call(struct segment_reader *code, const struct unwind_arch *arch,
			      uint64_t address);

/* What the decoders make of an instruction. Registers are numbered as in enum unwind_register. */
struct scan_effect {
	enum scan_action {
		EFFECT_SET,  /* subject = base + offset; a base of UNWIND_NOTHING clobbers it */
		EFFECT_LOAD, /* subject = the word at base + offset */
		EFFECT_STORE /* the word at base + offset = subject */
	} action;
	int subject, base;
	int32_t offset;
};

struct scan_instruction {
	enum scan_flow {
		FLOW_NEXT,
		FLOW_CALL,
		FLOW_BRANCH,
		FLOW_JUMP,
		FLOW_INDIRECT_JUMP,
		FLOW_RETURN,
		FLOW_STOP /* a trap, or an instruction that is not understood */
	} flow;
	unsigned size, effect_count;
	int64_t distance; /* to a jump's target, from the start of the instruction */
	struct scan_effect effects[3];
};

static inline void scan_add_effect(struct scan_instruction *instruction, enum scan_action action,
				   int subject, int base, int32_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct scan_effect){action, subject, base, offset};
}

static inline void scan_clobber(struct scan_instruction *instruction, int subject)
{
	scan_add_effect(instruction, EFFECT_SET, subject, UNWIND_NOTHING, 0);
}

struct scan_instruction scan_decode_x86(struct cursor code, bool is_64_bit);
struct scan_instruction scan_decode_arm64(struct cursor code);

#endif
