/* Each function's extent from its unwind entry, which survives stripping. */
#include "lib/base/radix.h"
#include "lib/symbols/elf/cfi_index.h"
#include "lib/symbols/elf/elf_symbols.h"

struct error *elf_add_unwind_ranges(const struct elf_file *file, struct symtab *table)
{
	struct cfi_index index DEINIT(cfi_index_deinit) = {0};
	TRY(cfi_index_open_eh_frame(&index, file));
	/* In the file's order, one read brings many entries. */
	if (!cfi_index_keep_all(&index) && radix_sort_vector(&index.listings, position))
		index.reader.read_ahead = 64 << 10;
	struct cfi_fde fde;
	vector_for_each(listing, &index.listings) {
		if (cfi_index_read(&index, listing->position, &fde))
			TRY(symtab_add_unwind_range(table, listing->start, fde.size));
	}
	return NULL;
}
