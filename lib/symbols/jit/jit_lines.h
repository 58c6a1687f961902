/* The source lines and inlined calls that a jitdump has for one function. */
#ifndef OPLITE_SYMBOLS_JIT_JIT_LINES_H
#define OPLITE_SYMBOLS_JIT_JIT_LINES_H

#include "lib/base/vector.h"
#include "lib/symbols/jit/jit_files.h"

struct jit_line {
	uint64_t offset;  /* in the code; it holds up to the next one's */
	const char *file; /* NULL if this code has no line */
	int32_t line;
	uint32_t call; /* the innermost inlined one, from 1; or 0 */
	uint32_t order;
};

struct jit_call {
	const char *name, *file; /* the file may be NULL */
	int32_t line;
	uint32_t parent, depth;
};

/* A zeroed one is empty. The strings point into its last three members. */
struct jit_lines {
	VECTOR(struct jit_line) lines;
	VECTOR(struct jit_call) calls;
	struct jitdump_body line_record, call_record;
	char script[MAX_JIT_NAME]; /* the function's name, up to the end of its script's */
};

/* Damaged records give fewer lines, and no error. */
struct error *jit_lines_read(struct jit_lines *lines, const struct jitdump_reader *reader,
			     struct jit_details details, const char *function);
void jit_lines_deinit(struct jit_lines *lines);
/* NULL if the code at this offset has no line. */
const struct jit_line *jit_lines_find(const struct jit_lines *lines, uint64_t offset);
/* The first line of the function itself, or NULL. */
const struct jit_line *jit_lines_first(const struct jit_lines *lines);

#endif
