/* The instructions of some of a binary's functions, from objdump. It prints nothing. */
#ifndef OPLITE_REPORT_DISASSEMBLY_H
#define OPLITE_REPORT_DISASSEMBLY_H

#include "lib/symbols/find/binary.h"

struct code_line {
	uint64_t address;
	const char *text, *section;
	bool is_remark; /* about the instruction at that address, as a relocation is */
};

struct code_range {
	struct code_address start; /* as linked */
	uint64_t end;
	const void *tag; /* the caller's own */
	/* The answer: which of the lines are its own. */
	size_t first, count;
};

/* Set the first members of a zeroed one. */
struct disassembly {
	const struct binary *binary;
	const string_list *extra_options;
	bool demangles;
	void (*on_progress)(void *context); /* as each range is begun; may be NULL */
	void *context;
	VECTOR(struct code_range) ranges;

	VECTOR(struct code_line) lines;
	const char *file_format; /* such as elf64-x86-64 */
	struct pool strings;
};

struct error *disassemble(struct disassembly *disassembly);
void disassembly_deinit(struct disassembly *disassembly);

#endif
