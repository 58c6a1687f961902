/* The sources of function names and extents in an ELF file. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_ELF_ELF_SYMBOLS_H
#define OPLITE_SYMBOLS_ELF_ELF_SYMBOLS_H

#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/elf/symtab.h"

/* elf_symbols.c. `type` is SHT_SYMTAB or SHT_DYNSYM. Damage ends the reading but is no error. */
struct error *elf_add_symbols(const struct elf_file *file, unsigned type, struct symtab *table);
/* Sets *found if the file has usable MiniDebugInfo. */
struct error *elf_add_mini_debug_symbols(const struct elf_file *file, struct symtab *table,
					 bool *found);

/* eh_frame.c. It becomes the table's source of extents. The file's descriptor must outlast it. */
struct function_extents;
struct error *function_extents_open(const struct elf_file *file, struct symtab *table,
				    struct function_extents **extents);
void function_extents_close(struct function_extents *extents);

/* stubs.c. Both look names up in the table, so call symtab_sort first. */
struct error *elf_add_plt_stubs(const struct elf_file *file, struct symtab *table);
/* A vDSO's exports are often a jump to a stripped function, which then gets their name. */
struct error *elf_add_jump_targets(const struct elf_file *file, struct symtab *table);

#endif
