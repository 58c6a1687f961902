/*
 * Finds the call frame information (CFI) for an address: its FDE, and that FDE's CIE. libdw looks
 * only inside the section named .eh_frame, but after BOLT .eh_frame_hdr also lists entries that
 * lie outside it. Private to lib/symbols.
 */
#ifndef OPLITE_SYMBOLS_ELF_CFI_INDEX_H
#define OPLITE_SYMBOLS_ELF_CFI_INDEX_H

#include "lib/base/table.h"
#include "lib/symbols/elf/segment_reader.h"

struct cfi_cie {
	uint64_t key; /* its position */
	uint64_t code_alignment, return_column;
	int64_t data_alignment;
	uint8_t address_encoding;
	bool is_valid, is_signal, has_augmentation_data;
	unsigned char *instructions;
	size_t size;
};

struct cfi_fde {
	const struct cfi_cie *cie;
	uint64_t start, size; /* of the code that it describes */
	struct cursor instructions;
	uint64_t end_position;
};

/* A position is a virtual address for .eh_frame, and an offset in the section for .debug_frame. */
struct cfi_listing {
	uint64_t start, position;
};

/* A zeroed one is empty. */
struct cfi_index {
	bool is_64_bit;
	struct segment_reader reader;
	unsigned char *debug_frame;
	size_t debug_frame_size;
	VECTOR(struct cfi_listing) listings; /* sorted by start */
	struct table cies;
	/* Where the listed FDEs start, and how many have been read one at a time. */
	uint64_t lowest, highest, look_ups;
};

/* Damaged data gives fewer entries, and no error. The file must outlast the index. */
struct error *cfi_index_open_eh_frame(struct cfi_index *index, const struct elf_file *file);
/* This one keeps a copy of the section, decompressed, and needs the file no longer. */
struct error *cfi_index_open_debug_frame(struct cfi_index *index, const struct elf_file *file);
void cfi_index_deinit(struct cfi_index *index);

/* Reads all of .eh_frame's entries into memory, unless they are too large. */
bool cfi_index_keep_all(struct cfi_index *index);

/* What these two give lasts until the next call of either. */
bool cfi_index_find(struct cfi_index *index, uint64_t address, struct cfi_fde *fde);
bool cfi_index_read(struct cfi_index *index, uint64_t position, struct cfi_fde *fde);
/* The operand of DW_CFA_set_loc, from a cursor that ends where the FDE does. */
uint64_t cfi_read_location(const struct cfi_index *index, const struct cfi_fde *fde,
			   struct cursor *cursor);

#endif
