/*
 * Gives libdw a file whose debug sections are not compressed. Left to itself, libdw decompresses
 * every one of them with zlib, which for a C library costs more than all the rest of a short
 * recording, and before elfutils 0.189 it cannot read zstd. So the sections that are needed are
 * decompressed into a new ELF image in memory, which libelf opens like any other.
 * The image of a packaged debug file is kept in the user's cache. Private to lib/symbols.
 */
#ifndef OPLITE_SYMBOLS_DWARF_DEBUG_SECTIONS_H
#define OPLITE_SYMBOLS_DWARF_DEBUG_SECTIONS_H

#include "lib/base/user_cache.h"
#include "lib/symbols/elf/elf_file.h"

struct debug_sections {
	Elf *elf;
	char *image; /* what `elf` reads; NULL if that is the file itself */
	size_t size;
	struct cached_file cached; /* if the image is mapped from there */
};

/* Under a bus_guard. The errors say why the sections cannot be read, and do not repeat the path. */
struct error *debug_sections_open(const struct elf_file *file, bool needs_locations,
				  struct debug_sections *sections);
/* The slow way: libelf decompresses them, and so libdw still knows which folder the file is in. */
struct error *debug_sections_open_in_place(const struct elf_file *file,
					   struct debug_sections *sections);
/* Leaves them zeroed. */
void debug_sections_close(struct debug_sections *sections);

#endif
