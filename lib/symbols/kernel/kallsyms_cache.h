/*
 * The kernel takes a tenth of a second to print its symbols, which is most of the cost of a short
 * recording. So the core kernel's are kept, as offsets, in the user's cache until the next boot.
 */
#ifndef OPLITE_SYMBOLS_KERNEL_KALLSYMS_CACHE_H
#define OPLITE_SYMBOLS_KERNEL_KALLSYMS_CACHE_H

#include "lib/base/file.h"
#include "lib/symbols/kernel/kallsyms.h"

/*
 * As kallsyms_read, but the modules may be left out. `boot` tells this boot of this kernel from all
 * others. A cache that cannot be read or written is done without.
 */
struct error *kallsyms_read_core(const char *path, const char *cache, const char *boot,
				 struct kallsyms *kallsyms);
/* The same for the running kernel and the user's cache. */
struct error *kallsyms_read_running_core(struct kallsyms *kallsyms);

#endif
