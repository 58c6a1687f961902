/* OProfile's common names, each with one meaning on every CPU, which libpfm4 does not give. */
#include <strings.h>

#include "lib/base/file.h"
#include "libpfm-glue/names.h"

enum {
	MAX_NAMES = 4
};

struct alias {
	const char *names[MAX_NAMES];
	const char *description;
	/* By cpu_family: a raw code, a generic name, or libpfm4's names to try in turn. */
	const char *on[FAMILY_UNKNOWN + 1];
};

static const struct alias aliases[] = {
	{{"CPU_CLK_UNHALTED", "CPU_CYCLES", "CPU_CLK_UNHALTED:THREAD"},
	 "Core cycles while not halted",
	 {"r3c", "r76", "r11", "cycles"}},
	{{"INST_RETIRED", "RETIRED_INSTRUCTIONS", "INST_RETIRED:ANY"},
	 "Instructions retired",
	 {"rc0", "rc0", "r8", "instructions"}},
	{{"UNHALTED_REFERENCE_CYCLES"},
	 "Cycles at a constant rate while not halted",
	 {"r13c", "ref-cycles", "ref-cycles", "ref-cycles"}},
	/* 0x13c counts the crystal on Skylake. 0x300 is the kernel's code for fixed counter 2. */
	{{"CPU_CLK_UNHALTED:REF_TSC"},
	 "Cycles at the time stamp counter's rate while not halted",
	 {"r300", "ref-cycles", "ref-cycles", "ref-cycles"}},
	{{"LLC_MISSES"},
	 "Misses in the last cache that the core's counters see",
	 {"r412e", "cache-misses", "LLC-load-misses", "cache-misses"}},
	{{"LLC_REFS"},
	 "References to the last cache that the core's counters see",
	 {"r4f2e", "cache-references", "LLC-loads", "cache-references"}},
	{{"BR_INST_RETIRED", "RETIRED_BRANCH_INSTRUCTIONS"},
	 "Branches retired",
	 {"rc4", "rc2", "branches", "branches"}},
	{{"BR_MISS_PRED_RETIRED", "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", "BR_MISP_RETIRED",
	  "BR_MIS_PRED"},
	 "Mispredicted branches",
	 {"rc5", "rc3", "r10", "branch-misses"}},
	{{"BR_PRED"}, "Branches that could be predicted", {"rc4", "rc2", "r12", "branch-loads"}},
	{{"RETIRED_UOPS"}, "Micro-operations retired", {"r2c2", "rc1", "OP_RETIRED", NULL}},
	{{"DATA_CACHE_ACCESSES", "L1D_CACHE"},
	 "Accesses to the level 1 data cache",
	 {"L1-dcache-loads", "r40", "r4", "L1-dcache-loads"}},
	{{"DATA_CACHE_MISSES", "L1D_CACHE_REFILL"},
	 "Misses in the level 1 data cache",
	 {"L1-dcache-load-misses", "L1-dcache-load-misses", "r3", "L1-dcache-load-misses"}},
	{{"INSTRUCTION_CACHE_MISSES"},
	 "Misses in the level 1 instruction cache",
	 {"L1-icache-load-misses", "r81", "r1", "L1-icache-load-misses"}},
	{{"L2D_CACHE"},
	 "Accesses to the level 2 cache",
	 {"L2_RQSTS:REFERENCES|L2_RQSTS:0xff", "cache-references", "r16", NULL}},
	{{"L2D_CACHE_REFILL"},
	 "Misses in the level 2 cache",
	 {"L2_RQSTS:MISS|icl::L2_RQSTS:0x3f|icx::L2_RQSTS:0x3f|spr::L2_RQSTS:0x3f", "cache-misses",
	  "r17", NULL}},
	{{"MEM_ACCESS"}, "Loads and stores", {"r83d0", "r40", "r13", NULL}},
};

enum {
	CYCLES_ALIAS,
	INSTRUCTIONS_ALIAS
};

static const struct alias *find_alias(const char *name, const char **spelling)
{
	for (const struct alias *alias = aliases; alias < aliases + ARRAY_LENGTH(aliases);
	     alias++) {
		for (int i = 0; i < MAX_NAMES && alias->names[i]; i++) {
			*spelling = alias->names[i];
			if (!strcasecmp(name, *spelling))
				return alias;
		}
	}
	return NULL;
}

bool alias_exists(const char *name)
{
	return find_alias(name, &(const char *){NULL}) != NULL;
}

bool alias_is_basic(const char *name)
{
	const struct alias *alias = find_alias(name, &(const char *){NULL});
	return alias == &aliases[CYCLES_ALIAS] || alias == &aliases[INSTRUCTIONS_ALIAS];
}

static bool encode_target(struct pool *strings, const char *target, struct event_spec *event)
{
	if (target && generic_find(strings, target, event))
		return true;
	struct path choices = path_format("%s", or_empty(target));
	for (char *rest = choices.text, *choice; (choice = strsep(&rest, "|"));) {
		struct error *error CLEANUP(error_free) =
			pfm_encode(strings, choice, &(struct event_masks){0}, event);
		if (!error)
			return true;
	}
	return false;
}

bool alias_has_usual_mask(const char *name, uint64_t mask)
{
	const struct alias *alias = find_alias(name, &(const char *){NULL});
	const char *code = alias ? alias->on[FAMILY_INTEL] : "";
	return *code == 'r' && strtoull(code + 1, NULL, 16) >> 8 == mask;
}

/* UOPS_RETIRED's mask 2 counts only x87 operations on Atoms and E-cores. */
static struct error *fit_uops_to_atoms(struct event_spec *event)
{
	enum {
		ALL_UOPS = 0xc2,
		ALL_UOPS_BEFORE_GOLDMONT = 0x10c2
	};
	struct event_code on_atom = {.type = PERF_TYPE_RAW, .config = ALL_UOPS};
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	if (!getenv("LIBPFM_FORCE_PMU"))
		TRY(pmu_list_read(PMU_FOLDER, &pmus));
	bool is_atom = pmus.core_count <= 1 && pfm_cpu_is_atom();
	vector_for_each(pmu, &pmus.pmus) {
		if (pmu_is_atom(pmu) && pmus.core_count > 1)
			event_add_core_code(event, pmu->type, on_atom);
		else
			is_atom |= pmu_is_atom(pmu);
	}
	if (pfm_cpu_is_early_atom())
		event->code.config = ALL_UOPS_BEFORE_GOLDMONT;
	else if (is_atom)
		event->code = on_atom;
	return NULL;
}

struct error *alias_encode(struct pool *strings, const char *name, struct event_spec *event)
{
	const char *spelling = name;
	const struct alias *alias = find_alias(name, &spelling);
	enum cpu_family family = pfm_cpu_family();
	if (!alias || !encode_target(strings, alias->on[family], event))
		return error_new("%s has no counterpart that libpfm4 knows on this CPU; " OPHELP
				 " lists "
				 "what there is",
				 spelling);
	if (family == FAMILY_INTEL && !strcmp(spelling, "RETIRED_UOPS"))
		TRY(fit_uops_to_atoms(event));
	bool has_mask = event->code.type == PERF_TYPE_RAW && family != FAMILY_ARM;
	event->unit_mask = has_mask ? event->code.config >> 8 & 0xff : 0;
	event->mask_name = NULL;
	event->name = spelling;
	event->description = alias->description;
	return NULL;
}

static bool has_code_of(const struct event_spec *event, const struct alias *alias)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	struct event_spec known;
	/* Generic events need not wait for libpfm4 to start. */
	bool is_raw = event->code.type != PERF_TYPE_HARDWARE;
	if (!generic_find(&strings, alias->on[is_raw ? pfm_cpu_family() : FAMILY_UNKNOWN], &known))
		return false;
	return known.code.config == event->code.config && known.code.type == event->code.type;
}

void alias_recognise(struct event_spec *event)
{
	if (!event_is_hardware(event)) {
		event->min_period = event_is_clock(event) ? MIN_CLOCK_PERIOD : 1;
		return;
	}
	event->is_cycles = has_code_of(event, &aliases[CYCLES_ALIAS]);
	bool is_fast = event->is_cycles || has_code_of(event, &aliases[INSTRUCTIONS_ALIAS]);
	event->min_period = is_fast ? MIN_CYCLES_PERIOD : MIN_HARDWARE_PERIOD;
}

struct error *alias_list(struct catalog *catalog)
{
	for (const struct alias *alias = aliases; alias < aliases + ARRAY_LENGTH(aliases);
	     alias++) {
		if (strchr(alias->names[0], ':'))
			continue;
		struct text others DEINIT(text_deinit) = {0};
		for (int i = 1; i < MAX_NAMES && alias->names[i]; i++) {
			if (!strchr(alias->names[i], ':'))
				text_add_item(&others, ", ", alias->names[i]);
		}
		struct catalog_entry entry = {.source = SOURCE_COMMON,
					      .name = alias->names[0],
					      .description = alias->description,
					      .other_names = others.data};
		TRY(pool_adopt(&catalog->strings, &entry.other_names));
		TRY(vector_push(&catalog->entries, entry));
	}
	return NULL;
}
