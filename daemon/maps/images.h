/*
 * daemon/maps/ knows what code is where, at the pipeline's point in time: threads and processes,
 * their mappings, modules, JIT code, and the images behind them. It runs on the pipeline thread,
 * and opens files, but reads no symbols.
 *
 * Images are numbered from 1. A file is opened as soon as it is mapped, because it may not last,
 * but is read only if a sample lands in it.
 */
#ifndef OPLITE_DAEMON_MAPS_IMAGES_H
#define OPLITE_DAEMON_MAPS_IMAGES_H

#include "daemon/records/record.h"
#include "daemon/records/row_batch.h"
#include "lib/base/pool.h"
#include "lib/symbols/unwind/unwind_table.h"

struct live_image {
	struct image_source source;
	struct image_key {
		const char *path, *identity;
	} key;
	struct unwind_table *unwind; /* from when it is announced, if stacks are unwound */
	bool announced;              /* the writer has been given its source */
	bool is_closed;              /* by images_close_unmapped */
	bool is_snapshot;            /* its descriptor is of a copy */
	bool may_hold_jit_code; /* it is no ELF file, or cannot be read and is unlikely to be one */
	uint64_t names_hash;
	struct stat status; /* of its file, when that was last opened */
	uint64_t last_mapped;
};

struct images {
	struct pool *strings;
	VECTOR(struct live_image) all;
	struct table by_key, by_inode;
	int descriptor_limit;
	const struct offline *offline; /* NULL while recording */
	bool keeps_unwind_data;
};

void images_init(struct images *images, struct pool *strings, const struct offline *offline,
		 bool keeps_unwind_data);
void images_deinit(struct images *images);

static inline struct live_image *images_at(const struct images *images, uint32_t number)
{
	return &images->all.items[number - 1];
}

/* What a mapping of this path is called if it is no file, or NULL if it is one. */
const char *anonymous_label(const char *path);
bool is_memfd(const char *path);
/*
 * `ld.so PROGRAM` executes the loader, which then maps the program before any library. /proc lists
 * mappings by address instead. Either path may be NULL.
 */
bool loader_starts_program(const char *executable, const char *mapped, bool from_scan);
/* Sets record->map->image, unless the memory is anonymous. */
struct error *images_open_mapped(struct images *images, const struct record *record);
/* An image with no file of its own to open. `problem` may be NULL. */
struct error *images_get(struct images *images, enum image_kind kind, enum cpu_mode mode,
			 const char *name, const char *problem, uint32_t *number);
/* Keeps a copy of the layout, by which its names can be taken from kallsyms. */
struct error *images_get_module(struct images *images, const struct loaded_module *module,
				uint32_t *number);
/* Hands the image's file over to the writer. */
struct error *images_announce(struct images *images, uint32_t number, struct row_batch *batch);
/* Closes files not mapped since then, so that they can be deleted and unmounted. */
struct error *images_close_unmapped(struct images *images, uint64_t unmapped_since,
				    struct row_batch *batch);

/* For a compaction: the images that are still in use move to an empty set, with new numbers. */
struct image_mover {
	struct images *images, old;
	uint32_t *new_numbers; /* by old number; 0 until it has moved */
};

/* Call image_mover_deinit even if this fails. That frees the images that have not moved. */
struct error *image_mover_init(struct image_mover *mover, struct images *images);
void image_mover_deinit(struct image_mover *mover);
/* Replaces the number, which may be 0. The image keeps its file, and must be announced again. */
struct error *image_move(struct image_mover *mover, uint32_t *number);

#endif
