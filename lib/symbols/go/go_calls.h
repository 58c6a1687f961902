/* Checks a link of the frame-pointer chain against the call instructions in Go code. */
#ifndef OPLITE_SYMBOLS_GO_GO_CALLS_H
#define OPLITE_SYMBOLS_GO_GO_CALLS_H

#include "lib/symbols/elf/segment_reader.h"
#include "lib/symbols/elf/unwind_rule.h"
#include "lib/symbols/go/go_table.h"

/*
 * How the call that returns to an address leads to the function that holds `callee`. For
 * GO_ROUTE_ONE_SITE, *site is the last byte of the call in the function between them.
 */
enum go_route go_find_route(struct go_table *table, struct segment_reader *code,
			    const struct unwind_arch *arch, uint64_t return_address,
			    uint64_t callee, uint64_t *site);

#endif
