/*
 * Linkers leave the line rows of discarded code at address 0, where a large function's rows cover
 * code that is live. libdw sorts all of a unit's rows together, so for such a unit the line program
 * is run here, without them. Private to lib/symbols.
 */
#ifndef OPLITE_SYMBOLS_DWARF_LINE_PROGRAM_H
#define OPLITE_SYMBOLS_DWARF_LINE_PROGRAM_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "lib/base/md5.h"
#include "lib/base/vector.h"

struct live_row {
	uint64_t address, file; /* the file's number in the unit */
	int line;
};

/* With `first`, the first of several rows at the address and not the last. */
bool find_live_row(Dwarf_Die *unit, uint64_t address, bool first, struct live_row *row);

typedef VECTOR(struct md5) checksum_list;
/* By file number, from a DWARF 5 line table. libdw skips them. Adds none if there are none. */
struct error *find_file_checksums(Dwarf_Die *unit, checksum_list *sums);

#endif
