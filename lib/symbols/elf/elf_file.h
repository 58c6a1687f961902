/*
 * lib/symbols/elf reads one ELF file: its symbols, PLT stubs, CFI index and compressed data. It
 * searches for no file, and trusts nothing in one. This header is private to lib/symbols.
 */
#ifndef OPLITE_SYMBOLS_ELF_ELF_FILE_H
#define OPLITE_SYMBOLS_ELF_ELF_FILE_H

#include <gelf.h>

#include "lib/base/build_id.h"
#include "lib/base/file.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* Where packages install the debug file of a build. The id must not be empty. */
static inline struct path debug_path_of_build(const char *id)
{
	return path_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
}

struct elf_file {
	char *path;
	int fd;
	struct stat status; /* when it was opened */
	Elf *elf;           /* reads by copying, so a file that shrinks cannot raise SIGBUS */
	GElf_Ehdr header;
	struct build_id build_id;
	bool has_symtab, has_dwarf, is_go;
	bool has_code;   /* false for a separate debug file */
	bool is_foreign; /* see user_is_foreign */
	bool is_guarded; /* another user's file, which a recorder is reading */
	/* From an archive, or foreign: libdw must not look for the files that its debug data names.
	 */
	bool is_confined, skips_split_units;
	struct elf_file *shared_part; /* what it is given instead, for dwz; may be NULL */
};

struct elf_section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
};

/* Takes the descriptor, also on failure. The errors do not repeat the path. */
struct error *elf_file_adopt(int fd, const char *path, struct elf_file **file);
/* Also opens a compressed file. */
struct error *elf_file_open(const char *path, struct elf_file **file);
/* The same for what open_regular or its like has just given, even -1. The descriptor is not taken.
 */
struct error *elf_file_reopen(int opened, const char *path, struct elf_file **file);
void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_close)
DEFINE_CLEANUP(Elf *, elf_end)

/*
 * Reads by copying, as a mapped file can shrink, or change between check and use. Only a very large
 * file that is not guarded is mapped, and must be read under a bus_guard.
 */
Elf *elf_file_begin_dwarf(const struct elf_file *file);
bool elf_file_is_worth_mapping(const struct elf_file *file);
/* Whether libdw, which unpacks or copies whole sections, would need no more than a recorder spares.
 */
bool elf_file_has_modest_dwarf(const struct elf_file *file);
/* Into an anonymous file. The caller closes `fd`, also on failure. */
struct error *elf_file_copy(const struct elf_file *file, int *fd);
/* Frees what libelf has read, leaving the descriptor. */
void elf_file_drop_data(struct elf_file *file);
/* Where the open file is now, with no link in the path. */
struct path elf_file_real_path(const struct elf_file *file);
/* The GNU build id of an open file; empty if it has none. */
struct build_id elf_read_build_id(int fd);
/* Whether it has been written to since it was opened. */
bool elf_file_has_changed(const struct elf_file *file);
struct build_id elf_file_content_hash(const struct elf_file *file);
/* The checksum of .gnu_debuglink. */
uint32_t elf_file_crc(const struct elf_file *file);

/* For a look at its headers. NULL if it is no ELF file, or one that is made to exhaust us. */
Elf *elf_begin_untrusted(int fd);

/* Steps through the sections, starting from a zeroed one. */
bool elf_next_section(Elf *elf, struct elf_section *section);
bool elf_section_at(Elf *elf, size_t index, struct elf_section *section);
bool elf_find_section(Elf *elf, const char *name, struct elf_section *section);
/* NULL unless the section has bytes in the file. */
Elf_Data *elf_section_data(const struct elf_section *section);

#endif
