/* One search for an image's files. Private to lib/symbols. */
#ifndef OPLITE_SYMBOLS_FIND_SEARCH_H
#define OPLITE_SYMBOLS_FIND_SEARCH_H

#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/find/binary.h"

struct search {
	struct finder *finder;
	const struct binary_request *request;
	struct build_id wanted;
	struct elf_file *main;  /* has the code; may be given before the search */
	struct elf_file *debug; /* has DWARF or symbols that the main file lacks */
	bool is_shared_part;    /* a dwz alternate file, which has no debug file of its own */
	struct text refusal;    /* about the first file that had the right name but was no use */
};

void search_deinit(struct search *search);
struct error *search_run(struct search *search);
/* The file that dwz moved a part of this one's DWARF to. Leaves *part if there is none. */
struct error *search_shared_part(struct finder *finder, const struct elf_file *file,
				 struct elf_file **part);

/* From finder.c. */
struct path finder_under_root(const struct finder *finder, const char *path);
/* One interned key for foo-bar.ko, foo_bar.ko.xz and foo-bar.ko.debug. NULL for no memory. */
const char *finder_name_key(struct finder *finder, const char *name);
/* Adds the files under a folder that have the id, unless there are too many to open. */
struct error *finder_list_build(struct finder *finder, const char *folder, const char *build_id,
				size_t most_files, string_list *paths);
/* Adds the files under a folder that have the name, or a packed or debug form of it. */
struct error *finder_list_named(struct finder *finder, const char *folder, const char *name,
				string_list *paths);
/* As elf_file_open, but a path in an archive stays in it. */
struct error *finder_open_elf(const struct finder *finder, const char *path,
			      struct elf_file **file);

#endif
