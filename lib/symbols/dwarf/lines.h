/*
 * lib/symbols/dwarf reads source lines and inlined calls through libdw. Addresses are looked up in
 * batches, so that libdw's memory is held only briefly. It writes only to its cache.
 */
#ifndef OPLITE_SYMBOLS_DWARF_LINES_H
#define OPLITE_SYMBOLS_DWARF_LINES_H

#include "lib/symbols/find/binary.h"

struct inlined_call {
	uint32_t parent;  /* its place in the list plus 1, or 0; always an earlier one */
	const char *name; /* the linker's, if it has one */
	const char *file; /* of the call; may be NULL */
	int line;
};

struct line_query {
	struct code_address at;
	/* For a function's start: its own first line, not that of code inlined at that address. */
	bool is_entry;
	uint32_t tag; /* the caller's own */
	/* The answer; NULL if there is none. */
	const char *file;
	int line;
	uint32_t inlined; /* the innermost call's place in the list plus 1, or 0 */
};

struct line_lookup {
	VECTOR(struct line_query) queries;
	VECTOR(struct inlined_call) inlined;
	struct table checksums;
	const char *missing_part; /* a file of split or shared DWARF that was not found */
	bool has_skipped_part;    /* it was not even looked for */
	const char *failure;      /* why lines that the file has could not be read, or NULL */
	const struct elf_file *file;
};

void line_lookup_deinit(struct line_lookup *lookup);

/* The MD5 that the compiler noted for a file of the answers, or NULL. clang does; gcc does not. */
const char *line_lookup_md5(const struct line_lookup *lookup, const char *file);

/* Whether it has lines that are unchanged, and neither too large nor too risky to read live. */
bool binary_lines_suit_recorder(const struct binary *binary);
/* Answers the queries. Names of files and functions are interned in `strings`. */
struct error *binary_find_lines(const struct binary *binary, struct line_lookup *lookup,
				struct pool *strings);

#endif
