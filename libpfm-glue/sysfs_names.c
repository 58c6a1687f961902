/* The events that the PMUs name in sysfs. */
#include "libpfm-glue/names.h"
#include "libpfm-glue/pmu_files.h"

bool sysfs_knows(const char *name)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	error_free(pmu_list_read(PMU_FOLDER, &pmus));
	vector_for_each(pmu, &pmus.pmus) {
		if (pmu_files_find(&pmus, pmu, "events", &strings, name))
			return true;
	}
	return false;
}

static struct error *list_pmu(struct catalog *catalog, const struct pmu_list *pmus,
			      const struct pmu *pmu, const char *shown)
{
	string_list names CLEANUP_VECTOR = {0};
	TRY(pmu_files_list(pmus, pmu, "events", &catalog->strings, &names));
	vector_for_each(name, &names) {
		struct text description DEINIT(text_deinit) = {0};
		struct path scale = pmu_files_read(pmus, pmu, "events", *name, ".scale");
		struct path unit = pmu_files_read(pmus, pmu, "events", *name, ".unit");
		text_add(&description, "%s", pmu_files_read(pmus, pmu, "events", *name, "").text);
		if (*scale.text || *unit.text)
			text_add(&description, "; each count is %g%s%s",
				 *scale.text ? strtod(scale.text, NULL) : 1, *unit.text ? " " : "",
				 unit.text);
		if (!pmu->is_core && pmu->cpus.count)
			text_add(&description, "; counted for the whole machine, not for a task");
		struct catalog_entry entry = {
			.source = SOURCE_SYSFS,
			.name = pool_format(&catalog->strings, "%s/%s/", shown, *name),
			.description = pool_intern(&catalog->strings, text_string(&description)),
			.bare_name = *name};
		TRY_ALLOC(entry.name && entry.description);
		TRY(vector_push(&catalog->entries, entry));
	}
	return NULL;
}

struct error *sysfs_list(struct catalog *catalog)
{
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	TRY(pmu_list_read(PMU_FOLDER, &pmus));
	vector_for_each(pmu, &pmus.pmus) {
		size_t earlier = 0, all = 0;
		vector_for_each(other, &pmus.pmus) {
			bool is_like = !pmu->is_core && !strcmp(other->family, pmu->family);
			earlier += is_like && other < pmu;
			all += is_like;
		}
		if (!earlier)
			TRY(list_pmu(catalog, &pmus, pmu, all > 1 ? pmu->family : pmu->name));
	}
	return NULL;
}
