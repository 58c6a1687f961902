/* Go's own table answers for Go code, with or without DWARF. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_DWARF_GO_LINES_H
#define OPLITE_SYMBOLS_DWARF_GO_LINES_H

#include "lib/symbols/dwarf/lines.h"

/* Answers the queries that lie in Go functions, and counts those that are left. */
struct error *find_go_lines(struct go_table *table, struct line_lookup *lookup,
			    struct pool *strings, size_t *unanswered);

#endif
