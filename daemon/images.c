#include "daemon/images.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "daemon/offline.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* Left for the database, debug files and the events of CPUs that come online. */
enum {
	SPARE_DESCRIPTORS = 32
};

struct keyed_image {
	struct image_key key;
	uint32_t number;
};

/* Spares opening a file again each time that it is mapped with no build id. */
struct known_inode {
	struct inode_key {
		const char *path;
		uint64_t device, inode, generation;
	} key;
	uint32_t number;
	struct stat status;
};

void images_init(struct images *images, struct pool *strings)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	*images = (struct images){
		.strings = strings,
		.by_key = TABLE_OF(struct keyed_image),
		.by_inode = TABLE_OF(struct known_inode),
		.descriptor_limit = limit.rlim_cur < INT32_MAX ? (int)limit.rlim_cur : INT32_MAX,
	};
}

void images_deinit(struct images *images)
{
	vector_for_each(image, &images->all) {
		image_source_deinit(&image->source);
		unwind_table_close(image->unwind);
	}
	vector_free(&images->all);
	table_deinit(&images->by_key);
	table_deinit(&images->by_inode);
}

const char *anonymous_label(const char *path)
{
	if (*path == '[')
		return strcmp(path, "[vdso]") ? path : NULL;
	bool is_anonymous = *path != '/' || starts_with(path, "//") ||
			    starts_with(path, "/dev/zero") || starts_with(path, "/anon_hugepage") ||
			    starts_with(path, "/SYSV");
	return is_anonymous ? "anon" : NULL;
}

static bool is_loader(const char *path)
{
	const char *name = base_name(path);
	return !fnmatch("ld-*.so*", name, 0) || starts_with(name, "ld.so") ||
	       starts_with(name, "ld64.so") || !strcmp(name, "libc.so") /* musl's */;
}

bool loader_starts_program(const char *executable, const char *mapped, bool from_scan)
{
	return executable && mapped && is_loader(executable) && !is_loader(mapped) &&
	       !(from_scan && strstr(base_name(mapped), ".so"));
}

static struct live_image *find(const struct images *images, struct image_key key, uint32_t *number)
{
	const struct keyed_image *entry = table_find(&images->by_key, &key);
	*number = entry ? entry->number : 0;
	return entry ? images_at(images, entry->number) : NULL;
}

/* Replaces any other image with this key, whose samples so far keep what they had. */
static struct error *add(struct images *images, struct image_key key, enum image_kind kind,
			 enum cpu_mode mode, uint32_t *number)
{
	struct live_image image = {.key = key};
	image.source =
		(struct image_source){.kind = kind, .mode = mode, .path = key.path, .fd = -1};
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a vector with room has items */
	TRY(vector_push(&images->all, image));
	struct keyed_image *entry = table_upsert(&images->by_key, &key, NULL);
	TRY_ALLOC(entry);
	*number = entry->number = (uint32_t)images->all.count;
	return NULL;
}

struct error *images_get(struct images *images, enum image_kind kind, enum cpu_mode mode,
			 const char *name, const char *problem, uint32_t *number)
{
	struct image_key key = {pool_intern(images->strings, name), image_kind_names[kind]};
	TRY_ALLOC(key.path);
	find(images, key, number);
	if (!*number) {
		TRY(add(images, key, kind, mode, number));
		images_at(images, *number)->source.problem = problem;
	}
	return NULL;
}

struct error *images_get_module(struct images *images, const struct loaded_module *module,
				uint32_t *number)
{
	struct image_key key = {pool_intern(images->strings, module->name),
				pool_intern(images->strings, module->build_id.text)};
	TRY_ALLOC(key.path && key.identity);
	find(images, key, number);
	if (!*number)
		TRY(add(images, key, IMAGE_MODULE, MODE_KERNEL, number));
	struct live_image *image = images_at(images, *number);
	image->source.build_id = module->build_id;
	image->announced = false;
	module_deinit(&image->source.module);
	return module_copy(module, &image->source.module);
}

static const char *identity_of(struct images *images, const struct record *record,
			       const struct opened_file *file)
{
	if (file->is_misfit)
		return pool_format(images->strings, "%s at %" PRIu64, file->build_id.text,
				   record->map->offset);
	if (*file->build_id.text)
		return pool_intern(images->strings, file->build_id.text);
	if (file->fd < 0)
		return pool_format(images->strings, "%" PRIu64, record->map->inode);
	return pool_format(images->strings, "%" PRIu64 " %" PRIu64 " %" PRIu64,
			   (uint64_t)file->status.st_ino, (uint64_t)file->status.st_size,
			   timespec_nanoseconds(file->status.st_mtim));
}

static bool has_file(const struct live_image *image)
{
	return image && !image->retired && !image->source.problem;
}

static struct error *adopt(struct images *images, const struct record *record, const char *path,
			   struct opened_file *file, uint32_t *number)
{
	int fd CLEANUP(close) = file->fd;
	struct image_key key = {path, identity_of(images, record, file)};
	TRY_ALLOC(key.identity);
	struct live_image *image = find(images, key, number);
	uint64_t hash = fd >= 0 && *path == '/' ? code_hash(fd) : 0;
	uint64_t names_hash = hash ? code_names_hash(fd) : 0;
	bool is_other_build = image && (code_hashes_differ(image->source.code_hash, hash) ||
					code_hashes_differ(image->names_hash, names_hash));
	/* A file that came after the mapping says nothing about what was mapped. */
	if (has_file(image) && is_other_build && file->is_late)
		return NULL;
	if (has_file(image) && !is_other_build) {
		image->status = file->status;
		return NULL;
	}
	if (image && fd < 0 && !image->retired)
		return NULL;
	/* One that was let go of keeps its number, so a periodic job adds no rows. */
	bool returns =
		image && fd >= 0 && image->retired && !image->source.problem && !is_other_build;
	if (returns)
		image->retired = image->announced = false;
	else if (!image || is_other_build || image->announced || image->retired)
		TRY(add(images, key, *path == '/' ? IMAGE_FILE : IMAGE_VDSO, MODE_USER, number));
	/* With no descriptor to spare, the writer looks for the file by its path and id. */
	if (fd >= images->descriptor_limit - SPARE_DESCRIPTORS)
		close_fd(&fd);
	struct image_source *source = &images_at(images, *number)->source;
	source->problem = file->fd < 0 ? file->problem : NULL;
	source->build_id = file->build_id;
	source->stamp = file_stamp(&file->status);
	source->code_hash = hash;
	source->mapping = mapping_of(record->map);
	source->is_unverified = file->is_unverified;
	source->fd = take_fd(&fd);
	images_at(images, *number)->status = file->status;
	images_at(images, *number)->names_hash = names_hash;
	return NULL;
}

static struct opened_file open_image(const struct images *images, const struct record *record,
				     const char *path)
{
	if (images->offline)
		return offline_open(images->offline, record, path);
	return *path == '/' ? open_mapped_file(record, path) : open_mapped_vdso(record);
}

/* One path and build id can stand for several files in turn. */
static bool is_still_current(const struct images *images, const struct live_image *image,
			     const struct record *record, const char *path)
{
	const struct file_mapping *first = &image->source.mapping;
	if (*path != '/')
		return true;
	return images->offline
		       ? first->offset == record->map->offset && first->size == record->map->size
		       : mapped_file_is_unchanged(record, path, &image->status);
}

static struct error *find_or_open(struct images *images, const struct record *record,
				  const char *path, uint32_t *number)
{
	const struct mapped_file *map = record->map;
	if (*map->build_id.text) {
		struct image_key key = {path, pool_intern(images->strings, map->build_id.text)};
		const struct live_image *image = find(images, key, number);
		if (has_file(image) && is_still_current(images, image, record, path))
			return NULL;
		struct opened_file file = open_image(images, record, path);
		return adopt(images, record, path, &file, number);
	}

	bool is_vdso = *path != '/';
	struct inode_key key = {path, map->device, map->inode, map->generation};
	if (is_vdso)
		key.inode = map->start > UINT32_MAX;
	struct known_inode *known = table_upsert(&images->by_inode, &key, NULL);
	TRY_ALLOC(known);
	*number = known->number;
	if (*number && has_file(images_at(images, *number)) &&
	    (is_vdso || map->from_scan || images->offline ||
	     mapped_file_is_unchanged(record, path, &known->status)))
		return NULL;
	struct opened_file file = open_image(images, record, path);
	TRY(adopt(images, record, path, &file, number));
	known->number = *number;
	known->status = file.status;
	return NULL;
}

struct error *images_open_mapped(struct images *images, const struct record *record)
{
	if (anonymous_label(record->text))
		return NULL;
	size_t length = length_without_deleted(record->text);
	const char *path = pool_intern_bytes(images->strings, record->text, length);
	TRY_ALLOC(path);
	TRY(find_or_open(images, record, path, &record->map->image));
	struct live_image *image = images_at(images, record->map->image);
	if (record->time > image->last_mapped)
		image->last_mapped = record->time;
	return NULL;
}

struct error *images_announce(struct images *images, uint32_t number, struct batch *batch)
{
	struct live_image *image = images_at(images, number);
	image->source.number = number;
	if (images->keeps_unwind_data && image->source.fd >= 0)
		TRY(unwind_table_open(image->source.fd, &image->unwind));
	TRY(vector_push(&batch->images, image->source));
	struct image_source sent = image->source;
	image->source.fd = -1;
	image->source.module = (struct loaded_module){0};
	image->announced = true;
	if (!images->keeps_sources)
		return NULL;
	if (sent.fd >= 0)
		image->source.fd = fcntl(sent.fd, F_DUPFD_CLOEXEC, 0);
	/* The files that have yet to be opened come first. */
	if (image->source.fd >= images->descriptor_limit / 2)
		close_fd(&image->source.fd);
	return module_copy(&sent.module, &image->source.module);
}

struct error *images_take_over(struct images *images, struct images *old, uint32_t old_number,
			       uint32_t *number)
{
	struct live_image *from = images_at(old, old_number), image = *from;
	TRY(pool_adopt(images->strings, &image.key.path));
	TRY(pool_adopt(images->strings, &image.source.problem));
	if (image.key.identity != image_kind_names[image.source.kind])
		TRY(pool_adopt(images->strings, &image.key.identity));
	image.source.path = image.key.path;
	image.unwind = NULL;
	image.announced = false;
	TRY(vector_push(&images->all, image));
	from->source.fd = -1;
	from->source.module = (struct loaded_module){0};
	*number = (uint32_t)images->all.count;
	if (find(old, from->key, &(uint32_t){0}) != from)
		return NULL;
	struct keyed_image *entry = table_upsert(&images->by_key, &image.key, NULL);
	TRY_ALLOC(entry);
	entry->number = *number;
	return NULL;
}

struct error *images_retire(struct images *images, uint64_t unmapped_since, struct batch *batch)
{
	for (uint32_t number = 1; number <= images->all.count; number++) {
		struct live_image *image = images_at(images, number);
		if (image->source.kind != IMAGE_FILE || image->retired ||
		    image->last_mapped >= unmapped_since)
			continue;
		image->retired = true;
		unwind_table_close(TAKE(image->unwind));
		close_fd(&image->source.fd);

		if (image->announced)
			TRY(vector_push(&batch->retired_images, number));
	}
	for (size_t i = images->by_inode.count; i--;) {
		struct known_inode known = *(struct known_inode *)table_at(&images->by_inode, i);
		if (known.number && images_at(images, known.number)->retired)
			table_remove(&images->by_inode, &known.key);
	}
	return NULL;
}
