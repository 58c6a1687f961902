#include "libpfm-glue/catalog.h"

#include "lib/cli/suggest.h"
#include "lib/tracefs/tracepoint.h"
#include "libpfm-glue/names.h"

static struct error *add_tracepoint(void *context, const char *name)
{
	struct catalog *catalog = context;
	TRY(pool_adopt(&catalog->strings, &name));
	return vector_push(&catalog->entries, (struct catalog_entry){.source = SOURCE_TRACEPOINT,
								     .name = name,
								     .description = "Tracepoint"});
}

struct error *catalog_load(struct catalog *catalog, bool with_tracepoints)
{
	TRY(alias_list(catalog));
	TRY(generic_list(catalog));
	TRY(pfm_list(catalog));
	if (!getenv("LIBPFM_FORCE_PMU"))
		TRY(sysfs_list(catalog));
	/* An ordinary user cannot read tracefs, and still gets the rest. */
	if (with_tracepoints)
		error_free(tracepoint_for_each(add_tracepoint, catalog));
	return NULL;
}

void catalog_deinit(struct catalog *catalog)
{
	pool_deinit(&catalog->strings);
	vector_free(&catalog->entries);
	vector_free(&catalog->masks);
}

void catalog_suggest(const struct catalog *catalog, const char *name, struct text *suggestions)
{
	struct suggestions nearest = {.typed = name};
	vector_for_each(entry, &catalog->entries) {
		suggestions_consider(&nearest, entry->name, strlen(entry->name));
		if (entry->bare_name)
			suggestions_consider(&nearest, entry->bare_name, strlen(entry->bare_name));
		for (const char *other = or_empty(entry->other_names); *other;) {
			size_t length = strcspn(other, ",");
			suggestions_consider(&nearest, other, length);
			other += length + strspn(other + length, ", ");
		}
	}
	suggestions_add_to(&nearest, suggestions);
}
