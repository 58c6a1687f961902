/* The files that a binary's code, names and lines come from. */
#ifndef OPLITE_SYMBOLS_FIND_BINARY_FILES_H
#define OPLITE_SYMBOLS_FIND_BINARY_FILES_H

#include "lib/symbols/find/binary.h"

struct binary_file {
	const char *path;
	int fd; /* of what was checked; for a compressed file, that is its unpacked content */
	bool has_code;
};

struct binary_files {
	struct binary_file items[3];
	size_t count;
	struct elf_file *shared_part;
};

/* Start from a zeroed list. It lasts as long as the binary. */
struct error *binary_list_files(struct finder *finder, const struct binary *binary,
				struct binary_files *files);
void binary_files_deinit(struct binary_files *files);

#endif
