/*
 * Reads an ELF file by virtual address, through its PT_LOAD segments. It copies a window at a
 * time, so a file that shrinks cannot raise SIGBUS. Private to lib/symbols.
 */
#ifndef OPLITE_SYMBOLS_ELF_SEGMENT_READER_H
#define OPLITE_SYMBOLS_ELF_SEGMENT_READER_H

#include "lib/base/cursor.h"
#include "lib/base/vector.h"
#include "lib/symbols/elf/elf_file.h"

struct segment_window {
	unsigned char *bytes;
	uint64_t address;
	size_t size;
};

struct segment_reader {
	int fd; /* borrowed */
	VECTOR(GElf_Phdr) segments;
	size_t read_ahead;
	struct segment_window moving, kept;
};

struct error *segment_reader_init(struct segment_reader *reader, const struct elf_file *file,
				  size_t read_ahead);
void segment_reader_deinit(struct segment_reader *reader);
/* Up to `size` bytes: fewer where the segment or the file ends. They last until the next read. */
struct cursor segment_reader_read(struct segment_reader *reader, uint64_t address, size_t size);
/* Copies a range once, and serves the reads that lie within it from that copy. */
void segment_reader_keep(struct segment_reader *reader, uint64_t address, size_t size);
void segment_reader_drop_copies(struct segment_reader *reader);
/* The address of the code at an offset in the file. */
bool segment_reader_code_address(const struct segment_reader *reader, uint64_t offset,
				 uint64_t *address);

#endif
