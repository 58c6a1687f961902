/* The global and static variables of a program, a library or a vmlinux, by link-time address. */
#ifndef OPLITE_SYMBOLS_FIND_VARIABLES_H
#define OPLITE_SYMBOLS_FIND_VARIABLES_H

#include "lib/symbols/find/binary.h"

struct loaded_segment {
	uint64_t offset, address;
	uint64_t file_size, size; /* what lies between the two is .bss */
	bool is_code;
};

/* A zeroed one is empty. */
struct variables {
	struct symtab symbols;
	VECTOR(struct loaded_segment) segments;
	uint64_t text_start; /* a kernel's _stext */
};

/* The arguments are those of binary_open. It keeps no file open, and finding none is no error. */
struct error *variables_read(struct finder *finder, struct binary_request request, int fd,
			     struct variables *variables);
void variables_deinit(struct variables *variables);

/* What the loader added to link-time addresses, judging by one executable mapping of the file. */
bool variables_find_bias(const struct variables *variables, struct file_mapping code,
			 uint64_t *bias);
/* NULL if no segment holds the address. */
const struct loaded_segment *variables_segment_at(const struct variables *variables,
						  uint64_t address);
/* The linker's name, or NULL. */
const char *variables_name_at(const struct variables *variables, uint64_t address);

#endif
