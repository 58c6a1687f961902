/* How functions are called on one kind of CPU, and the little machine code that probing needs. */
#ifndef OPLITE_SYMBOLS_CALLS_CALL_ARCH_H
#define OPLITE_SYMBOLS_CALLS_CALL_ARCH_H

#include "lib/base/cursor.h"
#include "lib/base/vector.h"

enum {
	MAX_ARGUMENTS = 8
};

/* Functions that do nothing. The first instruction of the even ones is emulated, and of the odd
 * ones not. */
enum {
	STUB_SPACING = 16,
	STUB_ENTRY = 4 /* after the mark of an indirect call's target */
};

enum instruction_kind {
	INSTRUCTION_OTHER,
	INSTRUCTION_RETURN,
	INSTRUCTION_JUMP,
	INSTRUCTION_BRANCH,        /* a jump that has a condition */
	INSTRUCTION_INDIRECT_JUMP, /* but not through the table of a switch */
	INSTRUCTION_LOAD,          /* of data at a fixed distance from it */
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

struct call_arch {
	unsigned machine, word_size;
	uint64_t address_mask; /* without Arm's pointer authentication code */
	/* As the kernel's probe events fetch them, at a function's first or last instruction. */
	const char *return_address, *result, *arguments[MAX_ARGUMENTS];
	unsigned argument_count;
	int dwarf_arguments[MAX_ARGUMENTS]; /* their DWARF register numbers; all 0 if on the stack
					     */
	bool result_address_is_argument;    /* for a structure that is returned in memory */

	/* Fills in the piece's instructions. */
	struct error *(*disassemble)(const struct call_arch *arch, struct code_piece *piece);
	/* Whether the kernel can run this instruction rightly while a uprobe is on it. */
	bool (*can_probe)(const struct call_arch *arch, struct cursor code);
	/* Whether it does so without a second trap. */
	bool (*is_emulated)(const struct call_arch *arch, struct cursor code);
	/* How far into a Go function its test for room on the stack ends; 0 if it has none. */
	size_t (*go_prologue_size)(const struct call_arch *arch, struct cursor code);

	/* To measure probes on; NULL unless we run on this kind of CPU. See STUB_SPACING. */
	const char *stubs;
	unsigned stub_return;         /* the offset of each one's return instruction */
	const char *getppid_function; /* in the kernel */
};

extern const struct call_arch call_arch_x86_64, call_arch_i386, call_arch_arm64;

/* NULL unless this machine can run, and we can probe, code for that ELF machine. */
const struct call_arch *call_arch_find(unsigned machine);
/* That of the kernel; NULL if we cannot probe here at all. */
const struct call_arch *call_arch_native(void);

#endif
