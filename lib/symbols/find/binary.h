/*
 * lib/symbols/find finds the files of a program, library, kernel or module by build id, and opens
 * them with the best symbols that they have. It reads folders, and asks debuginfod if it is given a
 * client.
 */
#ifndef OPLITE_SYMBOLS_FIND_BINARY_H
#define OPLITE_SYMBOLS_FIND_BINARY_H

#include "lib/base/build_id.h"
#include "lib/base/file.h"
#include "lib/symbols/elf/code_identity.h"
#include "lib/symbols/elf/symtab.h"
#include "lib/symbols/find/finder.h"

/* OProfile's name for a kernel whose addresses were hidden. */
#define HIDDEN_KERNEL_NAME "no-vmlinux"

enum binary_kind {
	BINARY_PROGRAM,
	BINARY_VDSO,
	BINARY_KERNEL,
	BINARY_MODULE
};

struct binary_request {
	enum binary_kind kind;
	const char *path;     /* where it was when it ran */
	const char *build_id; /* may be NULL only if a descriptor is given */
	/* What the file with the code must have and fit, each if it is not 0. */
	uint64_t code_hash;
	struct file_mapping mapping;
	const char *module;
	const char *release; /* of the kernel */
	/* For a descriptor with no build id to check: how its file was when it was mapped. */
	struct file_stamp stamp;
	/* For a recorder, which no other user may stop or mislead. */
	bool is_guarded;
	bool skips_functions; /* it then has no symbols or segments */
};

enum binary_names {
	BINARY_EXPORTS,
	BINARY_MINI_DEBUG,
	BINARY_GO_TABLE, /* all of the Go code, and the exports of the C code beside it */
	BINARY_SYMBOL_TABLE
};

struct segment {
	uint64_t offset, size, address;
};

struct binary {
	bool found; /* if not, only `problem` and `refusal` are set */
	const char *path, *debug_path;
	const char *problem; /* a file that was refused, if nothing as good was found */
	const char *refusal; /* the same, whatever else was found */
	struct build_id build_id;
	uint64_t code_hash; /* of a program; else 0 */
	enum binary_names names;
	bool has_lines;
	uint64_t text_start; /* a kernel's _stext */
	struct symtab symbols;
	VECTOR(struct segment) segments;
	struct elf_file *main, *debug;
	struct function_extents *extents;
	struct go_table *go;             /* NULL unless it has Go code */
	const struct message_sink *sink; /* its finder's */
};

/*
 * Opens what the request describes. `fd` is the file itself, which is taken over, or -1 to search
 * for it. A file that is missing or damaged is no error.
 */
struct error *binary_open(struct finder *finder, const struct binary_request *request, int fd,
			  struct binary **binary);
void binary_close(struct binary *binary);
DEFINE_CLEANUP(struct binary *, binary_close)
/* Whether one of its files has been written to since it was checked. */
bool binary_has_changed(const struct binary *binary);

/* From a place in the file to the link-time address. False if no segment holds it. */
bool binary_offset_to_address(const struct binary *binary, uint64_t offset, uint64_t *address);

/* The other way. */
bool binary_address_to_offset(const struct binary *binary, uint64_t address, uint64_t *offset);

/* The file that has the instructions, for another program to read. */
struct binary_code {
	int fd;           /* the binary's own, and unpacked; -1 if there is at most a debug file */
	unsigned machine; /* such as EM_X86_64 */
	bool is_64_bit, is_big_endian, is_relocatable, has_symtab;
	uint64_t modified; /* nanoseconds since 1970 */
};
struct binary_code binary_code(const struct binary *binary);

/* The GNU build id of an open file; empty if it has none. */
struct build_id binary_read_build_id(int fd);
/* Explains why a file that the user named is not the vmlinux with this id, if it is not. */
struct error *binary_check_vmlinux(const char *path, const char *build_id, const char *release);

#endif
