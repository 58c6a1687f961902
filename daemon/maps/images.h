/*
 * The places where code runs, numbered from 1. A file is opened as soon as it is mapped, as it
 * may not last, but is read only if a sample lands in it.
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
	bool retired;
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
	bool keeps_sources; /* so that an image can be announced to another writer */
};

void images_init(struct images *images, struct pool *strings);
void images_deinit(struct images *images);

static inline struct live_image *images_at(const struct images *images, uint32_t number)
{
	return &images->all.items[number - 1];
}

/* What a mapping of this path is called if it is no file, or NULL if it is one. */
const char *anonymous_label(const char *path);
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
/* Moves an image, with its file, from a set that is about to be freed. It is not yet announced. */
struct error *images_take_over(struct images *images, struct images *old, uint32_t old_number,
			       uint32_t *number);
/* Lets go of files not mapped since then, so that they can be deleted and unmounted. */
struct error *images_close_unmapped(struct images *images, uint64_t unmapped_since,
				    struct row_batch *batch);

#endif
