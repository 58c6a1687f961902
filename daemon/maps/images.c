#include "daemon/maps/images.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "daemon/maps/offline.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

/* Left for the database, debug files and the events of CPUs that come online. */
enum {
	SPARE_DESCRIPTORS = 32
};

/* Of all the copies of rewritten files together. */
enum {
	MAX_SNAPSHOT_BYTES = 64 << 20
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

void images_init(struct images *images, struct pool *strings, const struct offline *offline,
		 bool keeps_unwind_data)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	*images = (struct images){
		.strings = strings,
		.offline = offline,
		.keeps_unwind_data = keeps_unwind_data,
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

bool is_memfd(const char *path)
{
	return starts_with(path, "/memfd:");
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
	return pool_format(images->strings, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
			   (uint64_t)file->status.st_ino, (uint64_t)file->status.st_size,
			   timespec_nanoseconds(file->status.st_mtim),
			   timespec_nanoseconds(file->status.st_ctim));
}

static bool has_file(const struct live_image *image)
{
	return image && !image->is_closed && !image->source.problem;
}

static bool has_room_for_snapshot(const struct images *images, const struct stat *status)
{
	uint64_t bytes = (uint64_t)status->st_size;
	vector_for_each(image, &images->all)
		bytes += image->is_snapshot && !image->is_closed ? image->source.stamp.size : 0;
	return bytes <= MAX_SNAPSHOT_BYTES;
}

/* .NET runs what it compiles from a memfd, and what was compiled ahead from PE files. */
static bool may_hold_jit_code(const struct record *record, const char *path, int fd)
{
	char magic[SELFMAG] = {0};
	if (*record->map->build_id.text || *path != '/')
		return false;
	if (fd < 0)
		return is_memfd(path) || ends_with(path, ".dll") || strcmp(path, record->text) != 0;
	return pread(fd, magic, sizeof(magic), 0) >= 0 && memcmp(magic, ELFMAG, SELFMAG) != 0;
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
	/* The build is back in a file that is rewritten in place, so its names may not have been
	 * read. */
	bool is_rewritten = has_file(image) && !image->is_snapshot && fd >= 0 && *path == '/' &&
			    !images->offline && file->status.st_ino == image->status.st_ino &&
			    !file_stamps_match(file_stamp(&file->status), image->source.stamp);
	if (has_file(image) && !is_other_build && !is_rewritten) {
		image->status = file->status;
		return NULL;
	}
	if (image && fd < 0 && !image->is_closed)
		return NULL;
	/* A closed image is reopened under its old number, so a periodic job adds no rows. */
	bool returns =
		image && fd >= 0 && image->is_closed && !image->source.problem && !is_other_build;
	if (returns)
		image->is_closed = image->announced = false;
	else if (!image || is_other_build || image->announced || image->is_closed)
		TRY(add(images, key, *path == '/' ? IMAGE_FILE : IMAGE_VDSO, MODE_USER, number));
	images_at(images, *number)->may_hold_jit_code = may_hold_jit_code(record, path, fd);
	/* With no descriptor to spare, the writer looks for the file by its path and id. */
	if (fd >= images->descriptor_limit - SPARE_DESCRIPTORS)
		close_fd(&fd);
	image = images_at(images, *number);
	image->is_snapshot = is_rewritten && fd >= 0 &&
			     has_room_for_snapshot(images, &file->status) &&
			     mapped_file_snapshot(&fd, &file->status);
	struct image_source *source = &image->source;
	close_fd(&source->fd);
	source->problem = file->fd < 0 ? file->problem : NULL;
	source->build_id = file->build_id;
	source->stamp = file_stamp(&file->status);
	source->code_hash = hash;
	source->mapping = mapping_of(record->map);
	source->is_unverified = file->is_unverified;
	source->fd = take_fd(&fd);
	image->status = file->status;
	image->names_hash = names_hash;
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
		/* The loader's own mappings have shown that the image's file is the right one. */
		if (file.fd < 0 && file.is_second_view && has_file(image))
			return NULL;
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
	     (is_memfd(path) && images_at(images, *number)->may_hold_jit_code) ||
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

struct error *images_announce(struct images *images, uint32_t number, struct row_batch *batch)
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
	/* A copy is kept, for the writer that follows a compaction. */
	if (sent.fd >= 0)
		image->source.fd = fcntl(sent.fd, F_DUPFD_CLOEXEC, 0);
	/* The files that have yet to be opened come first. */
	if (image->source.fd >= images->descriptor_limit / 2)
		close_fd(&image->source.fd);
	return module_copy(&sent.module, &image->source.module);
}

static struct error *take_over(struct images *images, struct images *old, uint32_t old_number,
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

struct error *image_mover_init(struct image_mover *mover, struct images *images)
{
	*mover = (struct image_mover){images, *images,
				      calloc(images->all.count + 1, sizeof(uint32_t))};
	images_init(images, images->strings, images->offline, images->keeps_unwind_data);
	return mover->new_numbers ? NULL : error_no_memory();
}

void image_mover_deinit(struct image_mover *mover)
{
	images_deinit(&mover->old);
	free(mover->new_numbers);
}

struct error *image_move(struct image_mover *mover, uint32_t *number)
{
	uint32_t *moved = &mover->new_numbers[*number];
	if (*number && !*moved)
		TRY(take_over(mover->images, &mover->old, *number, moved));
	*number = *moved;
	return NULL;
}

struct error *images_close_unmapped(struct images *images, uint64_t unmapped_since,
				    struct row_batch *batch)
{
	for (uint32_t number = 1; number <= images->all.count; number++) {
		struct live_image *image = images_at(images, number);
		if (image->source.kind != IMAGE_FILE || image->is_closed ||
		    image->last_mapped >= unmapped_since)
			continue;
		image->is_closed = true;
		unwind_table_close(TAKE(image->unwind));
		close_fd(&image->source.fd);

		if (image->announced)
			TRY(vector_push(&batch->closed_images, number));
	}
	for (size_t i = images->by_inode.count; i--;) {
		struct known_inode known = *(struct known_inode *)table_at(&images->by_inode, i);
		if (known.number && images_at(images, known.number)->is_closed)
			table_remove(&images->by_inode, &known.key);
	}
	return NULL;
}
