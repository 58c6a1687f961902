/* The variables that kallsyms lists, as it does in a kernel with CONFIG_KALLSYMS_ALL. */
#ifndef OPLITE_SYMBOLS_KERNEL_KERNEL_VARIABLES_H
#define OPLITE_SYMBOLS_KERNEL_KERNEL_VARIABLES_H

#include "lib/symbols/kernel/kallsyms.h"

/* A zeroed one is empty. */
struct kernel_variables {
	/* The core kernel, from _stext to its last symbol. Both are 0 if addresses are hidden. */
	uint64_t start, end;
	struct pool strings;
	VECTOR(struct module_symbol) symbols; /* by address; one with no name only ends the last */
};

/* A file that cannot be opened gives none. */
struct error *kernel_variables_read(const char *path, struct kernel_variables *variables);
void kernel_variables_deinit(struct kernel_variables *variables);
/* NULL if there is none. kallsyms has no sizes, so a variable ends where the next symbol is. */
const struct module_symbol *kernel_variables_find(const struct kernel_variables *variables,
						  uint64_t address);

#endif
