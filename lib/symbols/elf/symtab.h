/*
 * The functions of one image, by address. A symbol with no size ends at its FDE's end, if it has
 * one.
 */
#ifndef OPLITE_SYMBOLS_ELF_SYMTAB_H
#define OPLITE_SYMBOLS_ELF_SYMTAB_H

#include "lib/base/pool.h"
#include "lib/base/text.h"

enum symbol_binding {
	BINDING_GLOBAL,
	BINDING_WEAK,
	BINDING_LOCAL
};

/* `section` is NULL except in a module, where each section starts at address 0. */
struct code_address {
	const char *section;
	uint64_t address;
};

struct symtab_input {
	struct code_address at;
	const char *name;
	uint64_t size;
	/*
	 * Without a size: where it must end if no other function comes first. 0 if the table may
	 * lack the function that follows it, in which case only unwind data can give it a size.
	 */
	uint64_t limit;
	enum symbol_binding binding;
};

struct address_range {
	uint64_t start, end;
};

/* What the unwind data says of the functions on both sides of an address. */
struct unwind_neighbours {
	struct address_range last; /* the last that starts at or below it; zero if there is none */
	uint64_t next_start;       /* UINT64_MAX if there is none */
};

struct extent_source {
	struct unwind_neighbours (*find)(void *context, uint64_t address);
	void *context;
};

/* A zeroed one is empty. */
struct symtab {
	struct pool names;
	string_list sections;
	VECTOR(struct symtab_entry) entries;
	struct extent_source extents; /* optional; set it before the first search */
	/* Any number of symbols can share one long name. Those past the limit, if set, are left
	 * out. */
	uint64_t name_bytes, name_limit;
};

struct symtab_entry {
	uint64_t start, end;
	const char *name;
	enum symbol_binding binding;
	bool sized;
};

struct symtab_match {
	uint64_t address, size;
	const char *name; /* NULL for a function, or a gap, that has none */
	const struct symtab_entry *entry;
	bool is_gap; /* no unwind entry covers it either, so it may hold many functions */
};

void symtab_deinit(struct symtab *table);
struct error *symtab_add(struct symtab *table, const struct symtab_input *symbol);
/* Enough to find what starts at an address, while more symbols are still to be added. */
struct error *symtab_sort(struct symtab *table);
/* Call once, after the last is added: sorts them, and gives an end to those without a size. */
struct error *symtab_finish(struct symtab *table);

/*
 * False if nothing is known about the address, not even a neighbour below it. It may read the
 * table's file, so only one thread may search a table.
 */
bool symtab_find(const struct symtab *table, struct code_address at, struct symtab_match *match);
struct unwind_neighbours symtab_unwind_neighbours(const struct symtab *table, uint64_t address);
struct code_address symtab_entry_address(const struct symtab *table,
					 const struct symtab_entry *entry);
/* Adds the match's other names, with spaces between. */
void symtab_add_aliases(const struct symtab *table, const struct symtab_match *match,
			struct text *aliases);

#endif
