/* Finds where a Go binary keeps the parts of its function table. Private to lib/symbols/go. */
#ifndef OPLITE_SYMBOLS_GO_GO_MODULE_H
#define OPLITE_SYMBOLS_GO_GO_MODULE_H

#include "lib/symbols/elf/segment_reader.h"
#include "lib/symbols/elf/symtab.h"

/* From the runtime's moduledata and pcHeader. The addresses are link-time addresses. */
struct go_module {
	bool is_before_1_20;
	unsigned instruction_unit; /* in which the tables count addresses */
	uint64_t function_count;
	struct address_range text;
	struct address_range names, units, files, pc_values, functions;
	uint64_t function_data; /* the symbol go:func.*; 0 if it was not found */
};

/* False if the file has no table, or one of Go 1.17 or older. */
bool go_module_find(const struct elf_file *file, struct segment_reader *reader,
		    struct go_module *module);

#endif
