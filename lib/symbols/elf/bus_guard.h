/*
 * Reading a mapped file that has been truncated raises SIGBUS. We copy what we can, but libdw maps
 * .dwo and .dwp files itself, and very large debug data costs too much to copy. While a guard is
 * open, its thread reads zeroes there instead. Private to lib/symbols.
 */
#ifndef OPLITE_SYMBOLS_ELF_BUS_GUARD_H
#define OPLITE_SYMBOLS_ELF_BUS_GUARD_H

#include <stdbool.h>

struct bus_guard {
	bool is_open;
	int earlier_faults;
};

struct bus_guard bus_guard_open(void);
/* Whether zeroes have been read since, so that what was learnt must be thrown away. */
bool bus_guard_has_fired(const struct bus_guard *guard);
void bus_guard_close(struct bus_guard *guard);

#endif
