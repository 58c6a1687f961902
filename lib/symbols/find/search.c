#include "lib/symbols/find/search.h"

#include "lib/base/cursor.h"
#include "lib/symbols/elf/foreign.h"

enum {
	MAX_FILES_TO_OPEN = 1000,
	MAX_ARCHIVED_FILES_TO_OPEN = 20000 /* more is a whole system, whose files are in place */
};

void search_deinit(struct search *search)
{
	elf_file_close(search->main);
	elf_file_close(search->debug);
	text_deinit(&search->refusal);
}

static bool has_everything(const struct search *search)
{
	return search->main && (search->is_shared_part || search->main->has_dwarf ||
				(search->debug && search->debug->has_dwarf));
}

/* A debug link's checksum stands in for the build id of a file that has none. */
static struct error *check_identity(const struct search *search, const struct elf_file *file,
				    const uint32_t *crc)
{
	const char *wanted = search->wanted.text;
	if (!build_id_is_hash(wanted)) {
		if (*wanted && !strcmp(wanted, file->build_id.text))
			return NULL;
		return error_new("it is another build (id %s, not %s)",
				 *file->build_id.text ? file->build_id.text : "none",
				 *wanted ? wanted : "known");
	}
	bool same = crc ? elf_file_crc(file) == *crc
			: !strcmp(wanted, elf_file_content_hash(file).text);
	return same ? NULL : error_new("it is another build (its checksum differs)");
}

/* A file that only adds names or lines may lie otherwise on disk, but not in memory. */
static struct error *check_code(const struct search *search, const struct elf_file *file)
{
	const struct binary_request *request = search->request;
	if (request->kind != BINARY_PROGRAM || search->is_shared_part)
		return NULL;
	uint64_t wanted =
		search->main && file->has_code ? code_hash(search->main->fd) : request->code_hash;
	if ((search->main && !code_has_same_extent(search->main->fd, file->fd)) ||
	    (wanted && code_hashes_differ(wanted, code_hash(file->fd))))
		return error_new("it has the recorded build id, but other code");
	if (!search->main && file->has_code && request->mapping.size &&
	    !code_fit(file->fd, request->mapping))
		return error_new("its segments do not fit the recorded mapping, as after patchelf");
	return NULL;
}

static bool take_if_useful(struct search *search, struct elf_file **file)
{
	bool have_symbols = search->debug || (search->main && search->main->has_symtab);
	if (!search->main && (*file)->has_code) {
		search->main = TAKE(*file);
		if (search->debug && search->request->kind == BINARY_PROGRAM &&
		    !code_has_same_extent(search->main->fd, search->debug->fd))
			elf_file_close(TAKE(search->debug));
	} else if (((*file)->has_dwarf && !(search->debug && search->debug->has_dwarf)) ||
		   ((*file)->has_symtab && !have_symbols)) {
		elf_file_close(search->debug);
		search->debug = TAKE(*file);
	}
	return !*file;
}

static struct error *open_candidate(const struct search *search, const char *path,
				    struct elf_file **file)
{
	if (!search->request->is_guarded)
		return finder_open_elf(search->finder, path, file);
	int fd CLEANUP(close) = open_through_safe_links(path);
	if (fd < 0 && errno == EPERM)
		return error_new("one user's link leads to another's file");
	return elf_file_reopen(fd, path, file);
}

static void consider(struct search *search, const char *path, const uint32_t *crc)
{
	if (has_everything(search) || (search->main && !strcmp(path, search->main->path)))
		return;
	struct elf_file *file CLEANUP(elf_file_close) = NULL;
	struct error *refusal CLEANUP(error_free) = open_candidate(search, path, &file);
	if (file)
		refusal = check_identity(search, file, crc);
	if (file && !refusal)
		refusal = check_code(search, file);
	bool absent = refusal && (refusal->errnum == ENOENT || refusal->errnum == ENOTDIR);
	if (refusal && !absent && !search->refusal.length)
		text_add(&search->refusal, "%s was not used: %s", path, refusal->message);
	bool taken = file && !refusal && take_if_useful(search, &file);
	if (search->finder->verbose)
		sink_say(search->finder->sink, "%s: %s", path,
			 refusal ? refusal->message
			 : taken ? "used"
				 : "adds nothing");
}

static void consider_rooted(struct search *search, const char *path, const uint32_t *crc)
{
	consider(search, finder_under_root(search->finder, path).text, crc);
}

static struct error *consider_folder(struct search *search, const char *folder, const char *name,
				     const uint32_t *crc)
{
	if (has_everything(search))
		return NULL;
	string_list paths CLEANUP_VECTOR = {0};
	TRY(finder_list_named(search->finder, folder, name, &paths));
	vector_for_each(path, &paths)
		consider(search, *path, crc);
	return NULL;
}

static struct error *consider_given_folders(struct search *search, const char *name,
					    const uint32_t *crc)
{
	vector_for_each(folder, &search->finder->folders)
		TRY(consider_folder(search, *folder, name, crc));
	/* An archive has each file where oparchive found it, which the profile need not know. */
	return search->finder->is_archive ? consider_folder(search, search->finder->root, name, crc)
					  : NULL;
}

static struct error *consider_content(struct search *search, const char *folder, size_t most_files)
{
	string_list paths CLEANUP_VECTOR = {0};
	if (!has_everything(search))
		TRY(finder_list_build(search->finder, folder, search->wanted.text, most_files,
				      &paths));
	vector_for_each(path, &paths)
		consider(search, *path, NULL);
	return NULL;
}

/* A copy under another name. Not in a large tree, whose every file would have to be opened. */
static struct error *search_by_content(struct search *search)
{
	struct finder *finder = search->finder;
	vector_for_each(folder, &finder->folders)
		TRY(consider_content(search, *folder, MAX_FILES_TO_OPEN));
	return finder->is_archive
		       ? consider_content(search, finder->root, MAX_ARCHIVED_FILES_TO_OPEN)
		       : NULL;
}

static bool is_build_id(const char *id)
{
	return strlen(id) >= 3 && !id[strspn(id, "0123456789abcdef")];
}

static struct error *search_by_build_id(struct search *search)
{
	const char *id = search->wanted.text;
	if (!is_build_id(id))
		return NULL;
	consider_rooted(search, debug_path_of_build(id).text, NULL);
	return consider_given_folders(search, id + 2, NULL);
}

static struct error *search_by_debug_link(struct search *search)
{
	struct elf_section section;
	if (!search->main || !elf_find_section(search->main->elf, ".gnu_debuglink", &section))
		return NULL;
	const Elf_Data *data = elf_section_data(&section);
	if (!data)
		return NULL;
	struct cursor link = cursor_over(data->d_buf, data->d_size);
	const char *name = cursor_string(&link);
	cursor_bytes(&link, 3 - strlen(name) % 4);
	uint32_t crc = cursor_u32(&link);
	if (link.failed || !*name || strchr(name, '/'))
		return NULL;
	struct path found_in = path_parent(search->main->path);
	consider(search, path_format("%s/%s", found_in.text, name).text, &crc);
	consider(search, path_format("%s/.debug/%s", found_in.text, name).text, &crc);
	struct path run_from = path_parent(search->request->path);
	consider_rooted(search, path_format(DEBUG_FOLDER "%s/%s", run_from.text, name).text, &crc);
	return consider_given_folders(search, name, &crc);
}

static struct error *search_program(struct search *search)
{
	const char *path = search->request->path;
	if (*path == '/')
		consider_rooted(search, path, NULL);
	TRY(search_by_debug_link(search));
	bool had_main = search->main;
	TRY(consider_given_folders(search, base_name(path), NULL));
	return had_main ? NULL : search_by_debug_link(search);
}

static struct error *search_kernel(struct search *search)
{
	static const char *const places[][2] = {
		{DEBUG_FOLDER "/boot/vmlinux-", ""},
		{DEBUG_FOLDER "/lib/modules/", "/vmlinux"},
		{"/boot/vmlinux-", ""},
		{"/lib/modules/", "/build/vmlinux"},
		{"/lib/modules/", "/vmlinux"},
	};
	const char *release = search->request->release;
	if (search->finder->vmlinux)
		consider(search, search->finder->vmlinux, NULL);
	const char *path = or_empty(search->request->path);
	if (*path == '/' && !starts_with(path, "/proc/") &&
	    strcmp(path, "/" HIDDEN_KERNEL_NAME) != 0)
		consider_rooted(search, path, NULL);
	TRY(consider_given_folders(search, path_format("vmlinux-%s", release).text, NULL));
	TRY(consider_given_folders(search, "vmlinux", NULL));
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++)
		consider_rooted(search,
				path_format("%s%s%s", places[i][0], release, places[i][1]).text,
				NULL);
	return NULL;
}

/* Where a developer's own module most often is. */
static struct error *consider_current_folder(struct search *search, const char *name)
{
	const char *key = finder_name_key(search->finder, name);
	TRY_ALLOC(key);
	DIR *folder CLEANUP(closedir) = search->main ? NULL : opendir(".");
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (strstr(entry->d_name, ".ko") &&
		    finder_name_key(search->finder, entry->d_name) == key)
			consider(search, path_absolute(entry->d_name).text, NULL);
	}
	return NULL;
}

static struct error *search_module(struct search *search)
{
	static const char *const trees[] = {"/lib/modules", DEBUG_FOLDER "/lib/modules"};
	const struct binary_request *request = search->request;
	struct path name = path_format("%s.ko", request->module);
	TRY(consider_given_folders(search, name.text, NULL));
	if (!search->main && request->path && *request->path == '/')
		consider_rooted(search, request->path, NULL);
	bool names_folder =
		request->release[strspn(request->release, ".")] && !strchr(request->release, '/');
	for (size_t i = 0; i < ARRAY_LENGTH(trees) && names_folder; i++) {
		struct path tree = path_format("%s/%s", trees[i], request->release);
		TRY(consider_folder(search, finder_under_root(search->finder, tree.text).text,
				    name.text, NULL));
	}
	return search->finder->is_archive ? NULL : consider_current_folder(search, name.text);
}

static void consider_download(struct search *search, enum debuginfod_part part)
{
	const struct binary_request *request = search->request;
	const char *name = request->module ? request->module : base_name(or_empty(request->path));
	char *path CLEANUP(free) =
		debuginfod_fetch(search->finder->debuginfod, part, search->wanted.text, name);
	if (path)
		consider(search, path, NULL);
	else if (search->finder->verbose)
		sink_say(search->finder->sink, "debuginfod gave nothing for %s (id %s)", name,
			 search->wanted.text);
}

static void search_servers(struct search *search)
{
	if (!search->finder->debuginfod || !is_build_id(search->wanted.text))
		return;
	if (!has_everything(search) && !(search->debug && search->debug->has_dwarf))
		consider_download(search, DEBUGINFOD_DEBUG_FILE);
	if (!search->main && search->debug)
		consider_download(search, DEBUGINFOD_EXECUTABLE);
}

static struct error *confine_debug_data(struct search *search, struct elf_file *file)
{
	if (!file || !(search->finder->is_archive || file->is_foreign) || search->is_shared_part)
		return NULL;
	file->is_confined = true;
	file->is_guarded = file->is_foreign && search->request->is_guarded;
	file->skips_split_units = file->is_guarded || search->finder->is_archive;
	return file->is_guarded ? NULL
				: search_shared_part(search->finder, file, &file->shared_part);
}

struct error *search_run(struct search *search)
{
	if (!*search->wanted.text)
		return NULL;
	if (search->request->kind == BINARY_KERNEL)
		TRY(search_kernel(search));
	else if (search->request->kind == BINARY_MODULE)
		TRY(search_module(search));
	else
		TRY(search_program(search));
	TRY(search_by_build_id(search));
	TRY(search_by_content(search));
	search_servers(search);
	TRY(confine_debug_data(search, search->main));
	TRY(confine_debug_data(search, search->debug));
	return text_check(&search->refusal);
}
