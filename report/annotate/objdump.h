/* Runs objdump, with no shell, on a file that is already open. */
#ifndef OPLITE_REPORT_OBJDUMP_H
#define OPLITE_REPORT_OBJDUMP_H

#include "lib/symbols/find/binary.h"

/* What objdump calls the file. */
#define OBJDUMP_INPUT "/proc/self/fd/0"

/* Hands over each line of its output, in English and without the line's end. */
struct error *objdump_run(const struct binary_code *code, const string_list *options,
			  struct error *(*on_line)(void *context, char *line), void *context);

#endif
