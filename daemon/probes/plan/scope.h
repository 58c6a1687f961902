/* The programs, libraries, kernel and modules in which functions are looked for. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_SCOPE_H
#define OPLITE_DAEMON_PROBES_PLAN_SCOPE_H

#include "daemon/probes/plan/pattern.h"
#include "daemon/target/target.h"
#include "lib/store/model.h"
#include "lib/symbols/calls/btf_types.h"
#include "lib/symbols/calls/traits.h"
#include "lib/symbols/kernel/kallsyms.h"

struct scope_image {
	enum image_kind kind;
	const char *name, *path, *module;
	const struct call_arch *arch; /* NULL if it cannot be probed here */
	/* A file. */
	int fd;
	struct stat status;
	struct traits traits;
	bool is_loaded, is_program; /* by the target, and as its executable */
	/* The kernel or a module. */
	struct loaded_module layout;
	struct symtab module_symbols;
	/* Once they have been asked for. */
	struct binary *binary;
	struct function_info *info;
	struct btf *btf;
	bool has_tried_btf;
};
typedef VECTOR(struct scope_image *) image_list;

/* Set the first four members of a zeroed one. */
struct scope {
	const struct target *target;
	struct finder *finder;
	struct pool *strings;
	bool only_looks; /* the command will not be run */

	image_list images;
	struct kallsyms kallsyms;
	bool has_kernel;
	const struct btf_reader *btf_reader; /* once it has been used */
	struct btf *kernel_btf;
};

void scope_deinit(struct scope *scope);
/* Takes the descriptor. A file that is there already is not added again; one that is no ELF file
 * gives NULL. */
struct error *scope_add_file(struct scope *scope, int fd, const char *path,
			     struct scope_image **image);
/* Adds the kernel and each loaded module, the first time. */
struct error *scope_add_kernel(struct scope *scope);

struct error *scope_symbols(struct scope *scope, struct scope_image *image,
			    const struct symtab **symbols);
/* Also opens image->binary, which may not be found. */
struct error *scope_open_debug_info(struct scope *scope, struct scope_image *image);
/* For a function of the kernel or a module. The signature stays unknown if BTF cannot give it. */
struct error *scope_btf_signature(struct scope *scope, struct scope_image *image,
				  const struct btf_reader *reader, const char *name,
				  struct signature *signature);
/* From an address in its symbols to the same in its binary, which must be open. */
struct code_address scope_linked_address(const struct scope_image *image, struct code_address at);
/* ... and to where a probe goes: an offset in the file, or a kernel address. 0 outside code. */
uint64_t scope_place(const struct scope *scope, const struct scope_image *image,
		     struct code_address at);

#endif
