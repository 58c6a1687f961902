/* Where to look for binaries, modules and debug files. A file is taken only if its id matches. */
#ifndef OPLITE_SYMBOLS_FIND_FINDER_H
#define OPLITE_SYMBOLS_FIND_FINDER_H

#include "lib/base/file.h"
#include "lib/base/pool.h"
#include "lib/base/vector.h"
#include "lib/symbols/find/debuginfod.h"

/* Set the first members of a zeroed one. It remembers the folders that it has listed. */
struct finder {
	const char *root;    /* put before every absolute path; may be NULL */
	bool is_archive;     /* nothing under the root may lead out of it */
	string_list folders; /* searched recursively, by file name */
	const char *vmlinux; /* may be NULL */
	bool looks_again;    /* for what the recorder did not find, even if no place is given */
	bool verbose;        /* say why each candidate was taken or refused */
	const struct message_sink *sink; /* for that, and for warnings about the binaries found */
	struct debuginfod *debuginfod;   /* asked last, and closed with the finder; may be NULL */

	struct pool strings;
	VECTOR(struct folder_listing) listings;
};

void finder_deinit(struct finder *finder);
/* Sets the folders from a comma-separated list. Call it after setting the root. */
struct error *finder_set_folders(struct finder *finder, const char *list);
/* Makes an archive the root. `folder` is a real path, and must outlive the finder. */
struct error *finder_set_archive(struct finder *finder, const char *folder);
/*
 * Opens a source file, or any other that a profile or its debug data names, through the root. Gives
 * -1 and errno as open_regular does.
 */
int finder_open_source(const struct finder *finder, const char *path);
/* Where that looks. */
struct path finder_source_path(const struct finder *finder, const char *path);

#endif
