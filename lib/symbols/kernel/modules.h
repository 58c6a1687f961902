/* The running kernel's modules, and where their code lies. */
#ifndef OPLITE_SYMBOLS_KERNEL_MODULES_H
#define OPLITE_SYMBOLS_KERNEL_MODULES_H

#include "lib/base/build_id.h"
#include "lib/base/vector.h"

/* Stands for all of a module's sections when only root may see their addresses. */
#define WHOLE_MODULE_SECTION "(module)"

enum module_state {
	MODULE_LIVE,
	MODULE_LOADING,
	MODULE_UNLOADING
};

struct code_section {
	char *name;
	/* sysfs gives no sizes, so the end may be too high: the next start that is known. */
	uint64_t start, end;
	bool is_init; /* freed, and soon reused, once the module has loaded */
};

struct loaded_module {
	char name[64];
	uint64_t base, size; /* the base is 0 if addresses are hidden from us */
	enum module_state state;
	/* Set by module_read_layout. */
	struct build_id build_id;
	VECTOR(struct code_section) sections;
};

typedef VECTOR(struct loaded_module) module_list;

/* Reads /proc/modules. A kernel without modules gives an empty list. */
struct error *modules_read(module_list *modules);
void modules_free(module_list *modules);
struct loaded_module *modules_find(const module_list *modules, const char *name);

/* Leaves no sections if the module has gone meanwhile. */
struct error *module_read_layout(struct loaded_module *module);
struct build_id module_read_build_id(const char *name);
struct error *module_copy(const struct loaded_module *module, struct loaded_module *copy);
void module_deinit(struct loaded_module *module);

#endif
