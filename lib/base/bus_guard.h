/*
 * Touching a mapped file past its end raises SIGBUS, so whoever can truncate the file can kill us.
 * We copy what we can, but libdw and SQLite map files themselves. Under a guard or a watch, the
 * handler maps a page of zeroes over the faulting one instead, and the owner checks afterwards.
 */
#ifndef OPLITE_BASE_BUS_GUARD_H
#define OPLITE_BASE_BUS_GUARD_H

#include <stdbool.h>
#include <stddef.h>

/* Covers one thread, at any address: for mappings that a library does not show us. */
struct bus_guard {
	bool is_open;
	int earlier_faults;
};

struct bus_guard bus_guard_open(void);
/* Whether zeroes have been read since, so that what was learnt must be thrown away. */
bool bus_guard_has_fired(const struct bus_guard *guard);
void bus_guard_close(struct bus_guard *guard);

/* Covers one range of addresses, in any thread. */
struct bus_watch;

/* NULL if out of memory. */
struct bus_watch *bus_watch_start(const volatile void *start, size_t size);
bool bus_watch_has_fired(const struct bus_watch *watch);
/* Before the range is unmapped. Both of these accept NULL. */
void bus_watch_stop(struct bus_watch *watch);

#endif
