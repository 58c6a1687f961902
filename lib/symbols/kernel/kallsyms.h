/*
 * lib/symbols/kernel reads the running kernel's symbols and modules from /proc and /sys. It writes
 * only its cache of /proc/kallsyms.
 */
#ifndef OPLITE_SYMBOLS_KERNEL_KALLSYMS_H
#define OPLITE_SYMBOLS_KERNEL_KALLSYMS_H

#include "lib/base/user_cache.h"
#include "lib/symbols/elf/symtab.h"
#include "lib/symbols/kernel/modules.h"

#define KALLSYMS_PATH "/proc/kallsyms"

struct module_symbol {
	const char *module, *name;
	uint64_t address;
	enum symbol_binding binding;
};

struct listed_symbol {
	struct module_symbol symbol;
	bool is_code;
};

/* The names point into the line, which it changes. */
bool kallsyms_parse_line(char *line, struct listed_symbol *listed);

struct kallsyms {
	/* Where the core kernel's code is now. Both are 0 if addresses are hidden from us. */
	uint64_t text_start, text_end;
	struct symtab core; /* by offset from text_start */
	/* While this is open, `core` is only an excerpt of it; see kallsyms_cache.h. */
	struct cached_file cached;
	unsigned excerpts;

	struct pool strings;
	VECTOR(struct module_symbol) module_symbols;
	module_list modules; /* those that stayed in place while the list was read */
};

/* Start from a zeroed one. A file that cannot be opened counts as hidden. */
struct error *kallsyms_read(const char *path, struct kallsyms *kallsyms);
void kallsyms_deinit(struct kallsyms *kallsyms);
/* The address of one symbol, without keeping the rest; 0 if there is none. */
uint64_t kallsyms_find(const char *path, const char *name);

/* Whether this very build of the module was listed, at this very address. */
bool kallsyms_has_module(const struct kallsyms *kallsyms, const struct loaded_module *module);
/* Fills and finishes a table of the module's functions by section. */
struct error *kallsyms_module_symbols(const struct kallsyms *kallsyms,
				      const struct loaded_module *module, struct symtab *table);
/* The smallest change that would show this user the kernel's addresses. */
const char *kallsyms_hidden_remedy(void);

#endif
