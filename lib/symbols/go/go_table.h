/*
 * lib/symbols/go reads the function table (pclntab) that Go 1.18 and later keep in every binary,
 * stripped or not. It has each function's name, lines, inlined calls and frame sizes. Only the
 * index of functions is held in memory. Nothing in the file is trusted, and a table is for one
 * thread at a time.
 */
#ifndef OPLITE_SYMBOLS_GO_GO_TABLE_H
#define OPLITE_SYMBOLS_GO_GO_TABLE_H

#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/elf/symtab.h"

struct go_table;

struct go_function {
	uint64_t start, end; /* up to the next one, so with its padding */
	uint32_t name;       /* for go_table_name */
	int first_line;      /* 0 before Go 1.20 */
	bool is_top_frame;   /* Go's own tracebacks end in it */
	bool writes_sp;      /* in a way that its frame sizes do not describe */
	/* Where its own tables are. */
	uint32_t frame_sizes, files, lines, unit, inline_indexes;
	uint64_t inline_tree;
};

/* A value that holds for a run of instructions. */
struct go_value {
	int32_t value;
	uint64_t end;
};

struct go_inlined_call {
	uint32_t index; /* in its function; a caller's is lower */
	uint32_t name;
	uint64_t site; /* an address that has the call's line, and lies in the caller */
};

/* It borrows the file's descriptor. A file with no usable table gives NULL, and no error. */
struct error *go_table_open(const struct elf_file *file, struct go_table **table);
void go_table_close(struct go_table *table);
DEFINE_CLEANUP(struct go_table *, go_table_close)

/* False if an external linker has put C code beside Go's. */
bool go_table_covers_text(const struct go_table *table);
size_t go_table_count(const struct go_table *table);
bool go_table_function(struct go_table *table, size_t index, struct go_function *function);
/* The table may be NULL. */
bool go_table_find(struct go_table *table, uint64_t address, struct go_function *function);
/* NULL if it is damaged. It lasts until the next name is read. */
const char *go_table_name(struct go_table *table, uint32_t name);
/* Steps from one name to the next, starting with 0. */
bool go_table_next_name(struct go_table *table, uint32_t *name);

/* How far the SP is below where it was at the function's entry. */
bool go_table_frame_size(struct go_table *table, const struct go_function *function,
			 uint64_t address, struct go_value *size);
/* Gives the file, which lasts until the next is read, or NULL. */
const char *go_table_line(struct go_table *table, const struct go_function *function,
			  uint64_t address, int *line);
/* The innermost one that holds the address. */
bool go_table_inlined_call(struct go_table *table, const struct go_function *function,
			   uint64_t address, struct go_inlined_call *call);
/* Whether the function has an inlined call of a function with this name. */
bool go_table_inlines(struct go_table *table, const struct go_function *function, uint32_t name);

#endif
