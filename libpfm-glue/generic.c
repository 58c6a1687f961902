/* Kept apart from libpfm4, which forgets these names when LIBPFM_FORCE_PMU is set. */
#include <ctype.h>

#include "libpfm-glue/names.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct generic_event {
	const char *name, *other_name;
	uint32_t type;
	uint64_t config;
	const char *description;
} generic_events[] = {
	{"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles while not halted"},
	{"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired"},
	{"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Cache references"},
	{"cache-misses", NULL, HARDWARE(CACHE_MISSES), "Cache misses"},
	{"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired"},
	{"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
	{"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus cycles"},
	{"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	 "Cycles stalled in fetching and decoding"},
	{"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	 "Cycles stalled in executing"},
	{"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES),
	 "Cycles at a constant rate while not halted"},
	{"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds of CPU time, by timer"},
	{"task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds that a task ran, by timer"},
	{"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
	{"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
	{"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage"},
	{"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Context switches"},
	{"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a task between CPUs"},
	{"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that trapped"},
	{"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that were emulated"},
};

/* In the order of enum perf_hw_cache_id and perf_hw_cache_op_id. */
static const struct {
	const char *name;
	unsigned operations; /* a bit for each that it has */
} caches[] = {{"L1-dcache", 7}, {"L1-icache", 5}, {"LLC", 7}, {"dTLB", 7},
	      {"iTLB", 1},      {"branch", 1},    {"node", 7}};
static const char *const cache_results[][2] = {
	{"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

enum {
	CACHE_EVENTS = ARRAY_LENGTH(caches) * ARRAY_LENGTH(cache_results) * 2
};

static bool cache_event_at(size_t index, struct short_text *name, uint64_t *config)
{
	size_t result = index % 2, operation = index / 2 % 3, cache = index / 6;
	snprintf(name->text, sizeof(name->text), "%s-%s", caches[cache].name,
		 cache_results[operation][result]);
	*config = cache | operation << 8 | result << 16;
	return caches[cache].operations >> operation & 1;
}

#define CACHE_DESCRIPTION "The kernel's choice of cache event for this CPU"

/* page_faults means page-faults, but cpu_cycles is found as OProfile's name before this. */
static bool same_name(const char *typed, const char *name)
{
	for (; name && *typed && *name; typed++, name++) {
		if (tolower((unsigned char)*typed) != tolower((unsigned char)*name) &&
		    !(*typed == '_' && *name == '-'))
			return false;
	}
	return name && !*typed && !*name;
}

static bool set_event(struct event_spec *event, const char *name, const char *description,
		      uint32_t type, uint64_t config)
{
	if (!name)
		return false;
	event->name = name;
	event->description = description;
	event->code = (struct event_code){.type = type, .config = config};
	event->core_code_count = 0;
	event->for_any_core = true;
	return true;
}

static bool find_raw(struct pool *strings, const char *name, struct event_spec *event)
{
	if (tolower((unsigned char)*name) != 'r')
		return false;
	const char *digits = name + 1 + (strncasecmp(name + 1, "0x", 2) ? 0 : 2);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");
	if (!length || length > 16 || digits[length])
		return false;
	unsigned long long config = strtoull(digits, NULL, 16);
	return set_event(event, pool_format(strings, "r%llx", config), "Raw event", PERF_TYPE_RAW,
			 config);
}

bool generic_find(struct pool *strings, const char *name, struct event_spec *event)
{
	for (size_t i = 0; i < ARRAY_LENGTH(generic_events); i++) {
		const struct generic_event *known = &generic_events[i];
		if (same_name(name, known->name) || same_name(name, known->other_name))
			return set_event(event, known->name, known->description, known->type,
					 known->config);
	}
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		struct short_text known;
		uint64_t config;
		if (cache_event_at(i, &known, &config) && !strcasecmp(name, known.text))
			return set_event(event, pool_intern(strings, known.text), CACHE_DESCRIPTION,
					 PERF_TYPE_HW_CACHE, config);
	}
	return find_raw(strings, name, event);
}

static struct error *list_of_type(struct catalog *catalog, uint32_t type, enum event_source source)
{
	for (size_t i = 0; i < ARRAY_LENGTH(generic_events); i++) {
		const struct generic_event *known = &generic_events[i];
		struct catalog_entry entry = {.source = source,
					      .name = known->name,
					      .description = known->description,
					      .other_names = known->other_name};
		if (known->type == type)
			TRY(vector_push(&catalog->entries, entry));
	}
	return NULL;
}

struct error *generic_list(struct catalog *catalog)
{
	TRY(list_of_type(catalog, PERF_TYPE_HARDWARE, SOURCE_GENERIC));
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		struct short_text name;
		if (!cache_event_at(i, &name, &(uint64_t){0}))
			continue;
		struct catalog_entry entry = {.source = SOURCE_GENERIC,
					      .name = pool_intern(&catalog->strings, name.text),
					      .description = CACHE_DESCRIPTION};
		TRY_ALLOC(entry.name);
		TRY(vector_push(&catalog->entries, entry));
	}
	return list_of_type(catalog, PERF_TYPE_SOFTWARE, SOURCE_SOFTWARE);
}
