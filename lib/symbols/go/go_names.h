/* The names of a Go binary's functions. */
#ifndef OPLITE_SYMBOLS_GO_GO_NAMES_H
#define OPLITE_SYMBOLS_GO_GO_NAMES_H

#include "lib/symbols/go/go_table.h"

/* Adds those that the symbols lack or spell otherwise, so that stripping changes no name. */
struct error *go_add_symbols(struct go_table *table, struct symtab *symbols);
/* Adds the functions into which the named one was inlined, until there are `most`. */
struct error *go_find_holders(struct go_table *table, const char *name, size_t most,
			      struct pool *strings, string_list *holders);

#endif
