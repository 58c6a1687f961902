#include "daemon/maps/offline.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

#include "lib/base/clock.h"
#include "lib/symbols/find/binary.h"
#include "lib/symbols/find/guess.h"
#include "lib/symbols/kernel/kallsyms.h"

static struct path in_cache(const struct offline *offline, const struct build_id *id,
			    const char *name)
{
	if (!offline->cache || !*id->text)
		return (struct path){0};
	return path_format("%s/.build-id/%.2s/%s/%s", offline->cache, id->text, id->text + 2, name);
}

/* Inode numbers are soon reused; the inode generation, where there is one, tells files apart. */
static bool is_same_inode(const struct offline *offline, const struct mapped_file *map,
			  const struct opened_file *file)
{
	long generation = 0;
	if (map->generation && !ioctl(file->fd, FS_IOC_GETVERSION, &generation) &&
	    (uint32_t)generation != (uint32_t)map->generation)
		return false;
	return file->status.st_ino == map->inode &&
	       timespec_nanoseconds(file->status.st_mtim) <= offline->made_by;
}

/* Takes the descriptor. */
static bool accept_file(const struct offline *offline, const struct record *record, int opened,
			struct opened_file *result)
{
	const struct mapped_file *map = record->map;
	bool is_vdso = *record->text != '/';
	int fd CLEANUP(close) = opened;
	struct opened_file file = {.fd = fd};
	if (fd < 0 || fstat(fd, &file.status))
		return false;
	file.build_id = binary_read_build_id(fd);
	if (*map->build_id.text ? strcmp(map->build_id.text, file.build_id.text) != 0
				: !is_same_inode(offline, map, &file))
		return false;
	if (*map->build_id.text && !is_vdso && !code_fit(fd, mapping_of(map))) {
		result->is_misfit = true;
		result->is_second_view |= code_is_second_view(fd, mapping_of(map));
		return false;
	}
	*result = file;
	take_fd(&fd);
	return true;
}

/* The writer would find it too, but too late for unwinding. */
static int open_in_folders(struct finder *finder, const char *path, const struct mapped_file *map)
{
	if (!finder->folders.count || !*map->build_id.text)
		return -1;
	struct binary_request request = {
		.kind = BINARY_PROGRAM, .path = path, .build_id = map->build_id.text};
	if (*path == '/')
		request.mapping = mapping_of(map);
	struct binary *binary CLEANUP(binary_close) = NULL;
	struct error *error CLEANUP(error_free) = binary_open(finder, &request, -1, &binary);
	return !error && binary->main ? open_regular(binary->path) : -1;
}

static void accept_unverified(struct finder *finder, const char *path,
			      const struct mapped_file *map, struct opened_file *result)
{
	struct binary_request request = {.path = path, .mapping = mapping_of(map)};
	struct path found;
	struct error *error CLEANUP(error_free) =
		guess_by_mapping(finder, &request, &found, &(struct build_id){0});
	int fd CLEANUP(close) = error ? -1 : open_regular(found.text);
	if (fd < 0 || fstat(fd, &result->status))
		return;
	result->build_id = binary_read_build_id(fd);
	result->is_unverified = true;
	result->fd = take_fd(&fd);
}

struct opened_file offline_open(const struct offline *offline, const struct record *record,
				const char *path)
{
	const struct mapped_file *map = record->map;
	bool is_vdso = *path != '/', has_id = *map->build_id.text;
	struct opened_file file = {
		.fd = -1,
		.build_id = map->build_id,
		.problem =
			has_id ? "no file with its build id was found; try --image-path or --root"
			       : "the recording has no build id for it, and the very file that "
				 "ran is not here; give a copy with --image-path or --root, or record with 'perf record --buildid-mmap'"};
	if (is_vdso && !has_id) {
		file.problem = "the recording has no build id for it";
		return file;
	}
	int fd = is_vdso ? open_own_vdso(map->size)
			 : open_regular(path_format("%s%s", or_empty(offline->root), path).text);
	struct path cached = in_cache(offline, &map->build_id, is_vdso ? "vdso" : "elf");
	if (accept_file(offline, record, fd, &file) ||
	    accept_file(offline, record, open_regular(cached.text), &file) ||
	    accept_file(offline, record, open_in_folders(offline->finder, path, map), &file))
		return file;
	if (!has_id)
		accept_unverified(offline->finder, path, map, &file);
	if (file.is_misfit)
		file.problem =
			"the file with its build id has segments that do not fit the recorded mapping, as after patchelf; give the copy that ran with --image-path";
	return file;
}

struct path offline_find_kallsyms(const struct offline *offline, const struct build_id *kernel)
{
	if (*kernel->text &&
	    !strcmp(kernel->text, build_id_from_notes_file("/sys/kernel/notes").text))
		return path_format(KALLSYMS_PATH);
	struct path cached = in_cache(offline, kernel, "kallsyms");
	int fd CLEANUP(close) = open_regular(cached.text);
	return fd < 0 ? (struct path){0} : cached;
}

void offline_describe_nameless_kernel(const struct build_id *kernel, struct image *image)
{
	image->name = image->path = "[kernel]";
	image->names = NAMES_NONE;
	image->problem =
		*kernel->text
			? "the recorded kernel's names are not to be had here; give its file with --vmlinux, to opimport or to a report"
			: "the recording has no build id for its kernel, so that has no names; record with 'perf record --buildid-mmap'";
}

bool offline_move_module(const module_list *loaded, struct loaded_module *module)
{
	const struct loaded_module *ours = modules_find(loaded, module->name);
	if (!ours || !*module->build_id.text ||
	    strcmp(ours->build_id.text, module->build_id.text) != 0)
		return false;
	vector_for_each(section, &module->sections) {
		section->start += ours->base - module->base;
		section->end += ours->base - module->base;
	}
	module->base = ours->base;
	return true;
}
