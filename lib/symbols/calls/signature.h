/* From a function's DIE to where its parameters are on entry. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_CALLS_SIGNATURE_H
#define OPLITE_SYMBOLS_CALLS_SIGNATURE_H

#include <elfutils/libdw.h>

#include "lib/symbols/calls/function_info.h"

/* The names still belong to libdw. */
struct signature signature_read(Dwarf_Die *function, uint64_t entry, const struct call_arch *arch,
				bool is_clone);

#endif
