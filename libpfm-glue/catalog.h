/* Every event that has a name on this machine, for ophelp and for suggestions. */
#ifndef OPLITE_GLUE_CATALOG_H
#define OPLITE_GLUE_CATALOG_H

#include "lib/base/text.h"
#include "libpfm-glue/event.h"

enum event_source {
	SOURCE_COMMON,
	SOURCE_GENERIC,
	SOURCE_SOFTWARE,
	SOURCE_CPU,
	SOURCE_SYSFS,
	SOURCE_TRACEPOINT
};

struct catalog_mask {
	const char *name, *description;
	uint64_t value;
};

struct catalog_entry {
	enum event_source source;
	const char *name, *description;
	const char *other_names; /* with ", " between; may be NULL */
	const char *bare_name;   /* of an event in sysfs, without its PMU */
	size_t first_mask, mask_count;
};

/* A zeroed one is empty. */
struct catalog {
	struct pool strings;
	VECTOR(struct catalog_entry) entries;
	VECTOR(struct catalog_mask) masks;
};

/* The events in sysfs are left out if libpfm4 has been told to take this machine for another. */
struct error *catalog_load(struct catalog *catalog, bool with_tracepoints);
void catalog_deinit(struct catalog *catalog);
/* Adds the few names that are nearest to a mistyped one, with ", " between. */
void catalog_suggest(const struct catalog *catalog, const char *name, struct text *suggestions);

/* libpfm4's name and description for this CPU's core PMU. False if it does not know the CPU. */
bool catalog_cpu_type(const char **name, const char **description);
/* Makes libpfm4 take this machine for another. Call it before anything else here. */
struct error *catalog_force_cpu_type(const char *name);

#endif
