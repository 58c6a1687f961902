/* From a function's DIE to where its parameters are on entry. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_CALLS_SIGNATURE_H
#define OPLITE_SYMBOLS_CALLS_SIGNATURE_H

#include <elfutils/libdw.h>

#include "lib/symbols/calls/function_info.h"

/* Follows the calling convention through a function's parameters. */
struct argument_places {
	const struct call_arch *arch;
	int next; /* -1 once it is not known */
	unsigned floats;
	bool has_float_on_stack;
};

struct argument_places signature_begin(struct signature *signature, struct data_type result,
				       const struct call_arch *arch, bool is_clone);
/* `stated` is the place that the debug data gives, or -1. */
void signature_add(struct signature *signature, struct argument_places *places, const char *name,
		   struct data_type type, int stated);

/* The names still belong to libdw. */
struct signature signature_read(Dwarf_Die *function, uint64_t entry, const struct call_arch *arch,
				bool is_clone);

#endif
