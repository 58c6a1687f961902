/* Reads the machine code that probes are placed in. */
#ifndef OPLITE_SYMBOLS_CALLS_DECODER_H
#define OPLITE_SYMBOLS_CALLS_DECODER_H

#include "lib/base/text.h"
#include "lib/symbols/calls/call_arch.h"

enum instruction_kind {
	INSTRUCTION_OTHER,
	INSTRUCTION_RETURN,
	INSTRUCTION_JUMP,
	INSTRUCTION_BRANCH,        /* a jump that has a condition */
	INSTRUCTION_INDIRECT_JUMP, /* but not through the table of a switch */
	INSTRUCTION_CALL,
	INSTRUCTION_INDIRECT_CALL,
	INSTRUCTION_LOAD, /* of data at a fixed distance from it */
	INSTRUCTION_INVALID,
};

struct instruction {
	uint64_t address, target;
	enum instruction_kind kind;
};

/* A function, or a part of one that lies elsewhere. */
struct code_piece {
	uint64_t address;
	struct cursor bytes;
	VECTOR(struct instruction) instructions;
};

struct instruction_decoder {
	/* Fills in the piece's instructions. */
	struct error *(*disassemble)(const struct call_arch *arch, struct code_piece *piece);
	/* Whether the kernel can run this instruction rightly while a uprobe is on it. */
	bool (*can_probe)(const struct call_arch *arch, struct cursor code);
	/* Whether the kernel emulates it, and so needs no single-step trap. */
	bool (*is_emulated)(const struct call_arch *arch, struct cursor code);
	/* The size of a Go function's stack-growth check; 0 if it has none. */
	size_t (*go_prologue_size)(const struct call_arch *arch, struct cursor code);
	/* How a probe event on an indirect call or jump fetches its target; empty if it cannot. */
	struct short_text (*target_fetch)(const struct call_arch *arch, struct cursor code);
};

/* For every arch that call_arch_find gives. A program that names it is linked to Zydis on x86. */
extern const struct instruction_decoder native_instruction_decoder;

#endif
