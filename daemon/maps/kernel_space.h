/* The kernel's code outside its own image, as it comes and goes: modules, BPF and trampolines. */
#ifndef OPLITE_DAEMON_MAPS_KERNEL_SPACE_H
#define OPLITE_DAEMON_MAPS_KERNEL_SPACE_H

#include "daemon/maps/images.h"
#include "lib/base/pool.h"
#include "lib/symbols/kernel/modules.h"

struct kernel_range {
	uint64_t start, end;
	uint32_t image;
	const char *section; /* interned. For generated code, the function's name */
	const char *module;  /* interned; NULL for generated code */
	bool is_init;
};

/* A zeroed one is empty. */
struct kernel_space {
	VECTOR(struct kernel_range) sections, generated;
};

void kernel_space_deinit(struct kernel_space *space);
struct error *kernel_space_add_module(struct kernel_space *space,
				      const struct loaded_module *module, uint32_t image,
				      struct pool *strings);
void kernel_space_remove_module(struct kernel_space *space, const char *name, bool init_only);
struct error *kernel_space_add_generated(struct kernel_space *space, struct kernel_range range);
void kernel_space_remove_generated(struct kernel_space *space, uint64_t start, uint64_t end);
const struct kernel_range *kernel_space_find(const struct kernel_space *space, uint64_t address);
/* For a compaction. */
struct error *kernel_space_carry_over(struct kernel_space *space, struct pool *strings,
				      struct image_mover *images);

#endif
