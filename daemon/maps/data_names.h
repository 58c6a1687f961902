/* Says what a data address is in, at the pipeline's point in time, and which memory that is. */
#ifndef OPLITE_DAEMON_MAPS_DATA_NAMES_H
#define OPLITE_DAEMON_MAPS_DATA_NAMES_H

#include "daemon/maps/data_remaps.h"
#include "lib/symbols/find/variables.h"
#include "lib/symbols/kernel/kernel_variables.h"

/* Where the kernel's variables may be found. The strings must outlive the pipeline. */
struct kernel_sources {
	const char *kallsyms_path, *vmlinux, *release; /* only `vmlinux` may be NULL */
	struct build_id build_id;
};

struct data_names {
	const struct images *images;
	struct kernel_sources sources;
	struct finder finder; /* while recording, as the writer's is for its own thread */
	struct data_spaces spaces;
	struct data_remaps remaps;
	VECTOR(struct variables *) by_image; /* NULL until an address falls near it */
	struct variables vmlinux;
	struct kernel_variables kallsyms;
	bool has_sought_vmlinux, has_read_kallsyms;
	uint64_t generation; /* changes whenever names that were given out may have been freed */
};

struct data_place {
	const char *name; /* a variable's linker name, or else the mapping's */
	const char *module;
	bool is_variable;
	enum memory_owner {
		OWNER_PROCESS,
		OWNER_BACKING, /* the same memory in every process that maps it */
		OWNER_KERNEL_IMAGE,
		OWNER_KERNEL
	} owner;
	const struct backing_key *backing;
	uint64_t position; /* the offset in the backing or from _stext; else the address */
};

void data_names_init(struct data_names *names, const struct images *images,
		     const struct kernel_sources *sources);
void data_names_deinit(struct data_names *names);
/* Takes any record, in time order. */
struct error *data_names_apply(struct data_names *names, const struct record *record);
/* Lets go of what belongs to exited processes and closed images. */
struct error *data_names_prune(struct data_names *names, const struct processes *processes);
/* At a compaction, which renumbers the images. */
void data_names_forget_images(struct data_names *names);
/* `ahead` has the records that were read and are not yet applied. */
struct error *data_names_find(struct data_names *names, const struct process *process,
			      const struct record *sample, const struct record_batch *ahead,
			      struct data_place *place);

#endif
