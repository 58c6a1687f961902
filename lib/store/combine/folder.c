/* Lists the databases that a folder stands for. */
#include "lib/store/combine/combine.h"
#include "lib/store/dbfile.h"

static struct error *list_folder(const char *folder, bool with_earlier, struct pool *strings,
				 string_list *paths)
{
	DIR *listing CLEANUP(closedir) = opendir(folder);
	if (!listing)
		return error_os(errno, "cannot list %s", folder);
	size_t first = paths->count;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (*entry->d_name == '.' || !ends_with(entry->d_name, DBFILE_SUFFIX) ||
		    (!with_earlier && dbfile_earlier_number(entry->d_name)))
			continue;
		const char *path = pool_format(strings, "%s%s%s", folder,
					       ends_with(folder, "/") ? "" : "/", entry->d_name);
		TRY_ALLOC(path);
		TRY(vector_push(paths, path));
	}
	if (paths->count > first)
		qsort(paths->items + first, paths->count - first, sizeof(*paths->items),
		      compare_strings);
	return NULL;
}

struct error *list_databases(const char *folder, struct pool *strings, string_list *paths)
{
	return list_folder(folder, false, strings, paths);
}

struct error *list_all_databases(const char *folder, struct pool *strings, string_list *paths)
{
	return list_folder(folder, true, strings, paths);
}

bool has_databases(const char *folder)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list paths CLEANUP_VECTOR = {0};
	error_free(list_databases(folder, &strings, &paths));
	return paths.count;
}
