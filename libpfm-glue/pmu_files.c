#include "libpfm-glue/pmu_files.h"

#include <strings.h>

/* The other files there, such as NAME.scale, have a dot. */
static int is_entry(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

struct error *pmu_files_list(const struct pmu_list *pmus, const struct pmu *pmu, const char *folder,
			     struct pool *strings, string_list *names)
{
	struct dirent **entries CLEANUP(free) = NULL;
	int count = scandir(path_format("%s/%s/%s", pmus->folder, pmu->name, folder).text, &entries,
			    is_entry, alphasort);
	struct error *error = NULL;
	for (int i = 0; i < count; i++) {
		const char *name = pool_intern(strings, entries[i]->d_name);
		error = error_first(error, name ? vector_push(names, name) : error_no_memory());
		free(entries[i]);
	}
	return error;
}

const char *pmu_files_find(const struct pmu_list *pmus, const struct pmu *pmu, const char *folder,
			   struct pool *strings, const char *typed)
{
	string_list names CLEANUP_VECTOR = {0};
	error_free(pmu_files_list(pmus, pmu, folder, strings, &names));
	vector_for_each(name, &names) {
		if (!strcasecmp(*name, typed))
			return *name;
	}
	return NULL;
}

struct path pmu_files_read(const struct pmu_list *pmus, const struct pmu *pmu, const char *folder,
			   const char *name, const char *suffix)
{
	struct path content;
	read_line_of(
		path_format("%s/%s/%s/%s%s", pmus->folder, pmu->name, folder, name, suffix).text,
		content.text, sizeof(content.text));
	return content;
}
