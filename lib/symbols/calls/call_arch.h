/*
 * lib/symbols/calls has what probing needs to know of a binary: its calling convention (this
 * header), instructions and parameters. It reads files, and touches no process.
 */
#ifndef OPLITE_SYMBOLS_CALLS_CALL_ARCH_H
#define OPLITE_SYMBOLS_CALLS_CALL_ARCH_H

#include "lib/base/cursor.h"
#include "lib/base/vector.h"

enum {
	MAX_ARGUMENTS = 8
};

/*
 * Empty functions on which the cost of a probe is measured. The kernel emulates the first
 * instruction of the even ones, and single-steps that of the odd ones.
 */
enum {
	STUB_SPACING = 16,
	STUB_ENTRY = 4 /* after the ENDBR64 or BTI */
};

struct call_arch {
	unsigned machine, word_size;
	uint64_t address_mask; /* without Arm's pointer authentication code */
	/* As the kernel's probe events fetch them, at a function's first or last instruction. */
	const char *return_address, *result, *arguments[MAX_ARGUMENTS];
	unsigned argument_count;
	unsigned stack_arguments; /* from the stack pointer to the first argument after those */
	int dwarf_arguments[MAX_ARGUMENTS]; /* their DWARF register numbers; all 0 if on the stack
					     */
	bool result_address_is_argument;    /* for a structure that is returned in memory */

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
