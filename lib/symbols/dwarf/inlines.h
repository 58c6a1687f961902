/* Which inlined calls hold each address of a compilation unit. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_DWARF_INLINES_H
#define OPLITE_SYMBOLS_DWARF_INLINES_H

#include <elfutils/libdw.h>

#include "lib/symbols/dwarf/lines.h"

struct unit_query {
	uint64_t address;
	struct line_query *query;
	bool has_function;
	int declared_at; /* the line of the function that holds it, or 0 */
	const char *declared_in;
};

typedef VECTOR(struct unit_query) unit_queries;

/* One walk of the unit answers all of its queries. */
struct error *find_inlined_calls(Dwarf_Die *unit, unit_queries *queries, struct line_lookup *lookup,
				 struct pool *strings);
/* From lines.c: a file of the unit's line table as an interned, simplified path; NULL for no
 * memory. */
const char *unit_source_path(Dwarf_Die *unit, const char *file, struct pool *strings);

/* With split DWARF the functions are in another file, which libdw looks for. False if it is
 * missing. */
bool unit_find_functions(Dwarf_Die *unit, const struct elf_file *file, Dwarf_Die *full);
/* The linker's name for it, if it has one. May be NULL. */
const char *die_function_name(Dwarf_Die *die);

#endif
