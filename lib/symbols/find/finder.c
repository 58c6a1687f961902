#include "lib/symbols/find/finder.h"

#include "lib/base/confined.h"
#include "lib/base/parse.h"
#include "lib/symbols/elf/decompress.h"
#include "lib/symbols/find/search.h"

enum {
	MAX_FOLDER_DEPTH = 32
};

struct listed_file {
	const char *key; /* see finder_name_key */
	const char *path;
	const char *build_id; /* NULL until it has been read */
};

struct folder_listing {
	const char *folder;
	VECTOR(struct listed_file) files;
};

void finder_deinit(struct finder *finder)
{
	vector_for_each(listing, &finder->listings)
		vector_free(&listing->files);
	vector_free(&finder->listings);
	vector_free(&finder->folders);
	pool_deinit(&finder->strings);
	debuginfod_close(finder->debuginfod);
}

struct path finder_under_root(const struct finder *finder, const char *path)
{
	return path_format("%s%s", *path == '/' ? or_empty(finder->root) : "", path);
}

/* For a path that already has the root before it, or that the user gave. NULL if it is outside. */
static const char *within_archive(const struct finder *finder, const char *path)
{
	return finder->is_archive ? path_below(finder->root, path) : NULL;
}

static struct path confine(const struct finder *finder, const char *path)
{
	const char *inner = within_archive(finder, path);
	return inner ? confined_path(finder->root, inner) : path_format("%s", path);
}

static int open_confined(const struct finder *finder, const char *path)
{
	const char *inner = within_archive(finder, path);
	return inner ? confined_open(finder->root, inner) : open_regular(path);
}

struct error *finder_open_elf(const struct finder *finder, const char *path, struct elf_file **file)
{
	if (!within_archive(finder, path))
		return elf_file_open(path, file);
	int fd CLEANUP(close) = open_confined(finder, path);
	return elf_file_reopen(fd, path, file);
}

struct path finder_source_path(const struct finder *finder, const char *path)
{
	return finder->is_archive && *path != '/' ? path_format("%s/%s", finder->root, path)
						  : finder_under_root(finder, path);
}

int finder_open_source(const struct finder *finder, const char *path)
{
	return open_confined(finder, finder_source_path(finder, path).text);
}

struct error *finder_set_archive(struct finder *finder, const char *folder)
{
	if (finder->root)
		return error_new("archive: and --root both say where the files are; choose one");
	struct stat status;
	if (stat(folder, &status))
		return error_os(errno, "cannot open the archive %s", folder);
	if (!S_ISDIR(status.st_mode))
		return error_new("%s is not a folder; an archive is the folder that " OPARCHIVE " "
				 "wrote, so unpack it first if it is packed",
				 folder);
	if (!strcmp(folder, "/"))
		return error_new("/ is no archive; for this machine's own files, use --root=/");
	finder->root = folder;
	finder->is_archive = true;
	return NULL;
}

struct error *finder_set_folders(struct finder *finder, const char *list)
{
	finder->folders.count = 0;
	TRY(parse_list(&finder->strings, list, &finder->folders));
	vector_for_each(folder, &finder->folders) {
		struct path rooted = confine(finder, finder_under_root(finder, *folder).text);
		const char *chosen = access(rooted.text, F_OK) ? *folder : rooted.text;
		if (access(chosen, R_OK))
			return error_os(errno, "cannot search %s", *folder);
		TRY_ALLOC(*folder = pool_intern(&finder->strings, path_absolute(chosen).text));
	}
	return NULL;
}

const char *finder_name_key(struct finder *finder, const char *name)
{
	struct path key = path_format("%.*s", (int)length_without_compression(name), name);
	if (ends_with(key.text, ".debug"))
		key.text[strlen(key.text) - strlen(".debug")] = '\0';
	for (char *dash = key.text; ends_with(key.text, ".ko") && (dash = strchr(dash, '-'));)
		*dash = '_';
	return pool_intern(&finder->strings, key.text);
}

/* Links to folders are not followed: a module tree's `build` leads to a whole kernel source. */
static struct error *list_files(struct finder *finder, const char *path, int depth,
				struct folder_listing *listing)
{
	struct stat status;
	bool is_link = depth && !lstat(path, &status) && S_ISLNK(status.st_mode);
	DIR *folder CLEANUP(closedir) = is_link ? NULL : opendir(path);
	if (is_link || (!folder && errno == ENOTDIR)) {
		struct listed_file file = {finder_name_key(finder, base_name(path)), path, NULL};
		TRY_ALLOC(file.key);
		return vector_push(&listing->files, file);
	}
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		struct listed_file file = {
			finder_name_key(finder, entry->d_name),
			pool_format(&finder->strings, "%s/%s", path, entry->d_name), NULL};
		TRY_ALLOC(file.key && file.path);
		if (entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN)
			TRY(vector_push(&listing->files, file));
		else if (depth < MAX_FOLDER_DEPTH)
			TRY(list_files(finder, file.path, depth + 1, listing));
	}
	return NULL;
}

static int compare_listed(const void *left, const void *right)
{
	const struct listed_file *a = left, *b = right;
	return strcmp(a->path, b->path);
}

static struct error *get_listing(struct finder *finder, const char *folder,
				 struct folder_listing **result)
{
	TRY_ALLOC(folder = pool_intern(&finder->strings, confine(finder, folder).text));
	vector_for_each(listing, &finder->listings) {
		*result = listing;
		if (listing->folder == folder)
			return NULL;
	}
	TRY(vector_push(&finder->listings, (struct folder_listing){.folder = folder}));
	*result = &finder->listings.items[finder->listings.count - 1];
	TRY(list_files(finder, folder, 0, *result));
	vector_sort(&(*result)->files, compare_listed);
	return NULL;
}

struct error *finder_list_named(struct finder *finder, const char *folder, const char *name,
				string_list *paths)
{
	struct folder_listing *listing;
	TRY(get_listing(finder, folder, &listing));
	const char *key = finder_name_key(finder, name);
	TRY_ALLOC(key);
	vector_for_each(file, &listing->files) {
		if (file->key == key)
			TRY(vector_push(paths, file->path));
	}
	return NULL;
}

struct error *finder_list_build(struct finder *finder, const char *folder, const char *build_id,
				size_t most_files, string_list *paths)
{
	struct folder_listing *listing;
	TRY(get_listing(finder, folder, &listing));
	if (listing->files.count > most_files)
		return NULL;
	vector_for_each(file, &listing->files) {
		int fd CLEANUP(close) = file->build_id ? -1 : open_confined(finder, file->path);
		if (!file->build_id)
			TRY_ALLOC(file->build_id = pool_intern(&finder->strings,
							       binary_read_build_id(fd).text));
		if (!strcmp(file->build_id, build_id))
			TRY(vector_push(paths, file->path));
	}
	return NULL;
}
