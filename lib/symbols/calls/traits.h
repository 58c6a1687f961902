/* What a program or library does that matters to someone who would probe it. */
#ifndef OPLITE_SYMBOLS_CALLS_TRAITS_H
#define OPLITE_SYMBOLS_CALLS_TRAITS_H

#include "lib/base/file.h"

struct traits {
	unsigned machine;
	uint64_t entry;
	char interpreter[256]; /* its dynamic loader, or "" */
	bool is_go;
	bool walks_stacks;  /* for exceptions or backtraces, or switches between them */
	bool has_handlers;  /* for exceptions; glibc has some for its own use */
	bool names_auditor; /* DT_AUDIT, whose code the loader runs even for --list */
	bool loads_libraries;
	bool starts_programs;
	VECTOR(uint64_t) resolvers; /* the addresses of its IFUNC symbols */
};

/* Start from a zeroed one. The machine stays 0 for what is no ELF file. */
struct error *traits_read(int fd, struct traits *traits);
void traits_deinit(struct traits *traits);
bool traits_has_resolver(const struct traits *traits, uint64_t address);

#endif
