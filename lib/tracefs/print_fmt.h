/* Finds the part of a tracepoint's "print fmt" that shows one field and nothing else. */
#ifndef OPLITE_TRACEFS_PRINT_FMT_H
#define OPLITE_TRACEFS_PRINT_FMT_H

#include "lib/base/text.h"

/* Both are empty if no conversion shows the field alone. */
struct field_print_fmt {
	struct text conversions; /* such as "0x%08lx" or "%d,%d" */
	struct text arguments;   /* C expressions, each after a comma */
};

void field_print_fmt_deinit(struct field_print_fmt *found);
/*
 * `format` is the whole format file. The expressions use only integer operators that cannot trap,
 * __print_flags and __print_symbolic, because the file may come from an untrusted perf.data.
 */
struct error *print_fmt_find_field(const char *format, const char *field,
				   struct field_print_fmt *found);

#endif
