/*
 * The kernel takes a tenth of a second to print its symbols, which is most of the cost of a short
 * recording. So they are kept, as offsets, in the user's cache until the next boot.
 */
#ifndef OPLITE_SYMBOLS_KERNEL_KALLSYMS_CACHE_H
#define OPLITE_SYMBOLS_KERNEL_KALLSYMS_CACHE_H

#include "lib/base/file.h"
#include "lib/symbols/kernel/kallsyms.h"

/*
 * As kallsyms_read, but all modules may be left out except `modules`, which have their build ids
 * and no sections. `boot` tells this boot of this kernel from all others. The core kernel's
 * functions may stay in the cache, so one of the next two calls must come before a use of `core`.
 */
struct error *kallsyms_open_core(const char *path, const char *cache, const char *boot,
				 const module_list *modules, struct kallsyms *kallsyms);
/* Both read `path` after all if the cache has been cut short meanwhile. */
struct error *kallsyms_fetch_all(const char *path, struct kallsyms *kallsyms);
/* Enough to name this offset. Copying them all would take longer than a short recording does. */
struct error *kallsyms_fetch_at(const char *path, struct kallsyms *kallsyms, uint64_t offset);
/* What kallsyms_open_core does with a list that it had to read. `modules` were in place meanwhile.
 */
void kallsyms_save(const char *cache, const char *boot, const module_list *modules,
		   const struct kallsyms *kallsyms);
/* kallsyms_open_core for the running kernel and the user's cache. */
struct error *kallsyms_open_running_core(struct kallsyms *kallsyms);

#endif
