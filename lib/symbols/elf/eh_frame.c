/*
 * Each function's extent from its unwind entry, which survives stripping. .eh_frame_hdr has all the
 * starts. A size is read when it is first needed, as few of a program's functions are ever sampled.
 */
#include "lib/symbols/elf/cfi_index.h"
#include "lib/symbols/elf/elf_symbols.h"

/*
 * So little is read at once, which is cheaper. If a larger file is overwritten, its other functions
 * are taken to reach to the next.
 */
enum {
	SMALL_EH_FRAME = 256 << 10
};

struct function_extents {
	const struct elf_file *file;
	struct cfi_index index;
	uint32_t *sizes; /* by listing: 1 more than the size, or 0 until it is read */
};

DEFINE_CLEANUP(struct function_extents *, function_extents_close)

static void note_size(struct function_extents *extents, size_t listing, uint64_t size)
{
	uint64_t start = extents->index.listings.items[listing].start;
	extents->sizes[listing] =
		1 + (size < UINT32_MAX && start + size > start ? (uint32_t)size : 0);
}

static uint64_t read_size(struct function_extents *extents, uint64_t start)
{
	struct cfi_fde fde;
	return cfi_index_find(&extents->index, start, &fde) ? fde.size : 0;
}

static struct unwind_neighbours find_neighbours(void *context, uint64_t address)
{
	struct function_extents *extents = context;
	const struct cfi_listing *all = extents->index.listings.items;
	size_t after = vector_count_up_to(&extents->index.listings, start, address);
	struct unwind_neighbours around = {.next_start = after < extents->index.listings.count
								 ? all[after].start
								 : UINT64_MAX};
	/* The linker leaves the entries of discarded functions at address 0. */
	if (!after || !all[after - 1].start)
		return around;
	uint64_t start = all[after - 1].start;
	if (!extents->sizes[after - 1]) {
		uint64_t size = read_size(extents, start);
		note_size(extents, after - 1,
			  elf_file_has_changed(extents->file) ? around.next_start - start : size);
	}
	around.last = (struct address_range){start, start + extents->sizes[after - 1] - 1};
	return around;
}

struct error *function_extents_open(const struct elf_file *file, struct symtab *table,
				    struct function_extents **result)
{
	struct function_extents *extents CLEANUP(function_extents_close) =
		calloc(1, sizeof(*extents));
	TRY_ALLOC(extents);
	struct cfi_index *index = &extents->index;
	extents->file = file;
	TRY(cfi_index_open_eh_frame(index, file));
	TRY_ALLOC(extents->sizes = calloc(index->listings.count + 1, sizeof(*extents->sizes)));
	if (index->highest - index->lowest < SMALL_EH_FRAME && cfi_index_keep_all(index)) {
		for (size_t i = 0; i < index->listings.count; i++)
			note_size(extents, i, read_size(extents, index->listings.items[i].start));
	}
	segment_reader_drop_copies(&index->reader);
	table->extents = (struct extent_source){find_neighbours, extents};
	*result = TAKE(extents);
	return NULL;
}

void function_extents_close(struct function_extents *extents)
{
	if (!extents)
		return;
	cfi_index_deinit(&extents->index);
	free(extents->sizes);
	free(extents);
}
