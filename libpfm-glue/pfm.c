/* The only file that calls libpfm4. */
#include "lib/base/file.h"
#include "libpfm-glue/names.h"
#include "libpfm-glue/pmu.h"

/* After <linux/perf_event.h>, or libpfm4 would bring its own, older copy of that header. */
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>

/* Starting can take tens of milliseconds, so it waits until a name needs it. */
static bool start(void)
{
	return pfm_initialize() == PFM_SUCCESS;
}

/*
 * Steps through the PMUs, starting with *id at 0. The library that is loaded can have more than
 * its header's PFM_PMU_MAX, and calls an id invalid only beyond its last.
 */
static bool next_pmu(int *id, pfm_pmu_info_t *info)
{
	int status = start() ? PFM_ERR_NOTSUPP : PFM_ERR_NOINIT;
	while (status == PFM_ERR_NOTSUPP) {
		*info = (pfm_pmu_info_t){.size = sizeof(*info)};
		status = pfm_get_pmu_info((pfm_pmu_t)(*id)++, info);
	}
	return status == PFM_SUCCESS;
}

static bool event_info(int index, pfm_event_info_t *info)
{
	*info = (pfm_event_info_t){.size = sizeof(*info)};
	return index >= 0 && pfm_get_event_info(index, PFM_OS_PERF_EVENT, info) == PFM_SUCCESS;
}

static bool attribute_info(const pfm_event_info_t *event, int index, pfm_event_attr_info_t *info)
{
	*info = (pfm_event_attr_info_t){.size = sizeof(*info)};
	return index < event->nattrs &&
	       pfm_get_event_attr_info(event->idx, index, PFM_OS_PERF_EVENT, info) == PFM_SUCCESS;
}

static int encode(const char *request, struct perf_event_attr *attr, char **full_name)
{
	*attr = (struct perf_event_attr){.size = sizeof(*attr)};
	pfm_perf_encode_arg_t argument = {
		.attr = attr, .fstr = full_name, .size = sizeof(argument)};
	return pfm_get_os_event_encoding(request, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
					 &argument);
}

/*
 * A few of Intel's masks replace the event's own code. libpfm4 then puts that in the low byte of
 * theirs, where all others have the mask, and only the encoding shows it.
 */
static void put_mask_first(const pfm_event_info_t *event, pfm_event_attr_info_t *mask)
{
	pfm_pmu_info_t pmu = {.size = sizeof(pmu)};
	struct perf_event_attr attr;
	if (mask->code > 0xff && pfm_get_pmu_info(event->pmu, &pmu) == PFM_SUCCESS &&
	    encode(path_format("%s::%s:%s", pmu.name, event->name, mask->name).text, &attr, NULL) ==
		    PFM_SUCCESS &&
	    attr.type == PERF_TYPE_RAW && (uint16_t)attr.config == (uint16_t)mask->code)
		mask->code = mask->code << 8 | (mask->code >> 8 & 0xff);
}

/* Steps through an event's unit masks, starting with *index at 0. */
static bool next_mask(const pfm_event_info_t *event, int *index, pfm_event_attr_info_t *mask)
{
	while (attribute_info(event, (*index)++, mask)) {
		if (mask->type == PFM_ATTR_UMASK) {
			put_mask_first(event, mask);
			return true;
		}
	}
	return false;
}

bool catalog_cpu_type(const char **name, const char **description)
{
	*name = NULL;
	pfm_pmu_info_t info;
	for (int id = 0; next_pmu(&id, &info);) {
		if (!info.is_present || info.type != PFM_PMU_TYPE_CORE)
			continue;
		/* Intel's architectural events are there beside the model's own. */
		if (!*name || !strcmp(*name, "ix86arch")) {
			*name = info.name;
			*description = info.desc;
		}
	}
	return *name != NULL;
}

struct error *catalog_force_cpu_type(const char *name)
{
	if (setenv("LIBPFM_FORCE_PMU", name, 1))
		return error_no_memory();
	const char *found, *description;
	if (catalog_cpu_type(&found, &description))
		return NULL;
	struct text known DEINIT(text_deinit) = {0};
	pfm_pmu_info_t info;
	for (int id = 0; next_pmu(&id, &info);) {
		if (info.type == PFM_PMU_TYPE_CORE)
			text_add_item(&known, ", ", info.name);
	}
	return error_new("libpfm4 has no CPU type '%s'; it has %s", name, text_string(&known));
}

/* The architecture fixes the common codes, so they hold on a core that libpfm4 lacks. */
static enum cpu_family family_by_kernel(void)
{
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	error_free(pmu_list_read(PMU_FOLDER, &pmus));
	vector_for_each(pmu, &pmus.pmus) {
		if (pmu_is_arm_core(pmu))
			return FAMILY_ARM;
		if (!strcmp(pmu->name, "cpu_core") || pmu_is_atom(pmu))
			return FAMILY_INTEL;
	}
	return FAMILY_UNKNOWN;
}

static bool cpu_type_is_one_of(const char *const *types)
{
	const char *name, *description;
	while (*types && !(catalog_cpu_type(&name, &description) && !strcmp(name, *types)))
		types++;
	return *types != NULL;
}

bool pfm_cpu_is_early_atom(void)
{
	return cpu_type_is_one_of((const char *[]){"atom", "slm", "knl", "knm", NULL});
}

bool pfm_cpu_is_atom(void)
{
	return cpu_type_is_one_of((const char *[]){"glm", "tmt", "adl_grt", NULL});
}

enum cpu_family pfm_cpu_family(void)
{
	const char *name, *description;
	if (!catalog_cpu_type(&name, &description))
		return family_by_kernel();
	if (starts_with(name, "amd64"))
		return FAMILY_AMD;
	if (starts_with(name, "arm_"))
		return FAMILY_ARM;
	bool architectural = !starts_with(name, "netburst") && !starts_with(name, "knc");
	return strcasestr(description, "intel") && architectural ? FAMILY_INTEL : FAMILY_UNKNOWN;
}

/* The name may have masks after a '.' or ':', and "pmu::" before it. */
static bool find_event(const char *name, pfm_event_info_t *info)
{
	const char *bare = strstr(name, "::") ? strstr(name, "::") + 2 : name;
	char *event CLEANUP(free) = strndup(name, (size_t)(bare - name) + strcspn(bare, ":."));
	return event && *bare && !strchr(name, ',') && start() &&
	       event_info(pfm_find_event(event), info);
}

bool pfm_knows(const char *name)
{
	pfm_event_info_t info;
	return find_event(name, &info);
}

static bool find_mask(const pfm_event_info_t *event, const char *name, pfm_event_attr_info_t *mask)
{
	for (int i = 0; next_mask(event, &i, mask);) {
		if (!strcasecmp(mask->name, name))
			return true;
	}
	return false;
}

bool pfm_has_mask(const char *name, const char *mask)
{
	pfm_event_info_t event;
	pfm_event_attr_info_t info;
	return find_event(name, &event) && find_mask(&event, mask, &info);
}

MAKES_ERROR static struct error *bad_mask(const pfm_event_info_t *event, const char *problem)
{
	struct text masks DEINIT(text_deinit) = {0};
	pfm_event_attr_info_t mask;
	for (int i = 0; next_mask(event, &i, &mask);)
		text_add(&masks, "%s%s (0x%02" PRIx64 ")", masks.length ? ", " : "", mask.name,
			 mask.code & 0xff);
	if (!masks.length)
		return error_new("%s; %s has no unit masks, so use 0", problem, event->name);
	return error_new("%s; the unit masks of %s are %s", problem, event->name, masks.data);
}

/*
 * A number must be one mask's value or several ORed; 0 is the default where no mask is 0. Some
 * masks set more than those eight bits, such as a threshold, which only their name brings along.
 */
static struct error *add_numeric_mask(const pfm_event_info_t *event, uint64_t number,
				      struct text *request)
{
	uint64_t covered = 0;
	const char *wider = NULL;
	bool is_shared = false;
	pfm_event_attr_info_t mask;
	for (int i = 0; next_mask(event, &i, &mask);) {
		if (mask.code == number && !mask.equiv && number <= 0xff) {
			text_add(request, ":%s", mask.name);
			return NULL;
		}
		if (!(mask.code & ~(number & 0xff))) {
			covered |= mask.code;
		} else if ((mask.code & 0xff) == number && !mask.equiv) {
			is_shared = wider != NULL;
			wider = mask.name;
		}
	}
	if (!number)
		return NULL;
	if (covered == number) {
		text_add(request, ":0x%" PRIx64, number);
	} else if (wider && !is_shared) {
		text_add(request, ":%s", wider);
	} else {
		char problem[80];
		snprintf(problem, sizeof(problem), "0x%02" PRIx64 " is %s", number,
			 is_shared ? "the value of several unit masks, so name one"
				   : "not a valid unit mask");
		return bad_mask(event, problem);
	}
	return NULL;
}

/* Picks out of libpfm4's full spelling, "pmu::NAME:MASK:c=0:...", what tells variants apart. */
static struct error *describe_masks(struct pool *strings, const pfm_event_info_t *info, char *full,
				    struct event_spec *event)
{
	static const char *const not_the_event[] = {"u=", "k=", "h=", "hv=", "mg=", "mh="};
	struct text names DEINIT(text_deinit) = {0};
	char *rest = full && strstr(full, "::") ? strstr(full, "::") + 2 : NULL;
	strsep(&rest, ":");
	const char *mask_description = NULL;
	event->has_pebs = info->is_precise;
	for (const char *word; (word = strsep(&rest, ":"));) {
		bool left_out = !*word || ends_with(word, "=0");
		for (size_t i = 0; i < ARRAY_LENGTH(not_the_event); i++)
			left_out |= starts_with(word, not_the_event[i]);
		if (left_out)
			continue;
		pfm_event_attr_info_t mask;
		bool is_named = find_mask(info, word, &mask);
		if (is_named && !names.length && mask.desc)
			mask_description = mask.desc;
		else if (is_named)
			mask_description = NULL;
		/* PEBS does not go with a threshold, an edge or an inversion either. */
		event->has_pebs &= is_named && mask.is_precise;
		if (starts_with(word, "0x"))
			event->unit_mask |= strtoull(word, NULL, 16);
		else if (is_named)
			event->unit_mask |= mask.code & 0xff;
		if (!starts_with(word, "0x"))
			text_add_item(&names, ":", word);
	}
	/* The event's own description is sometimes that of its first mask. */
	event->description = mask_description ? mask_description : event->description;
	event->mask_name = names.data;
	return pool_adopt(strings, &event->mask_name);
}

MAKES_ERROR static struct error *encoding_error(const pfm_event_info_t *info, int status,
						const char *request)
{
	struct text problem DEINIT(text_deinit) = {0};
	if (status == PFM_ERR_UMASK)
		text_add(&problem, "a unit mask is missing or does not fit");
	else if (status == PFM_ERR_ATTR)
		text_add(&problem, "%s has an unknown unit mask or modifier", request);
	else if (status == PFM_ERR_FEATCOMB)
		text_add(&problem, "these unit masks cannot be combined");
	else
		return error_new("libpfm4 refuses %s: %s", request, pfm_strerror(status));
	return bad_mask(info, text_string(&problem));
}

static struct event_code code_of(const struct perf_event_attr *attr)
{
	return (struct event_code){.type = attr->type,
				   .config = attr->config,
				   .config1 = attr->config1,
				   .config2 = attr->config2};
}

/*
 * libpfm4 gives a name to the first PMU that has it, but on a hybrid CPU each kind of core has a
 * table. Intel's architectural events, which are all that it has for a newer CPU, suit every kind.
 */
static void add_other_cores(const char *request, const pfm_event_info_t *info,
			    struct event_spec *event)
{
	pfm_pmu_info_t pmu;
	for (int id = 0; next_pmu(&id, &pmu);) {
		struct perf_event_attr attr;
		if (!pmu.is_present || pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		if (!strcmp(pmu.name, "ix86arch")) {
			event->for_any_core |= pmu.pmu == info->pmu;
		} else if (!strstr(request, "::") &&
			   encode(path_format("%s::%s", pmu.name, request).text, &attr, NULL) ==
				   PFM_SUCCESS &&
			   attr.type != event->code.type) {
			event_add_core_code(event, event->code.type, event->code);
			event_add_core_code(event, attr.type, code_of(&attr));
		}
	}
}

struct error *pfm_encode(struct pool *strings, const char *name, const struct event_masks *masks,
			 struct event_spec *event)
{
	pfm_event_info_t info;
	if (!find_event(name, &info))
		return error_new("libpfm4 does not know %s", name);
	struct text request DEINIT(text_deinit) = {0};
	text_add(&request, "%s", name);
	if (masks->has_number && (masks->number || (!masks->words.count && !strchr(name, '.'))))
		TRY(add_numeric_mask(&info, masks->number, &request));
	vector_for_each(word, &masks->words)
		text_add(&request, ":%s", *word);
	TRY(text_check(&request));

	struct perf_event_attr attr;
	char *full CLEANUP(free) = NULL;
	int status = encode(request.data, &attr, &full);
	if (status != PFM_SUCCESS)
		return encoding_error(&info, status, request.data);
	event->name = info.name;
	event->description = or_empty(info.desc);
	event->code = code_of(&attr);
	event->core_code_count = 0;
	event->for_any_core = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
	if (!event->for_any_core)
		add_other_cores(request.data, &info, event);
	event->unit_mask = 0;
	return describe_masks(strings, &info, full, event);
}

static struct error *list_event(struct catalog *catalog, const pfm_pmu_info_t *pmu,
				const pfm_event_info_t *event)
{
	/* Uncore PMUs repeat one another's names, and a common name has its own meaning. */
	bool needs_pmu = pmu->type != PFM_PMU_TYPE_CORE || alias_exists(event->name);
	struct catalog_entry entry = {
		.source = SOURCE_CPU,
		.name = needs_pmu ? pool_format(&catalog->strings, "%s::%s", pmu->name, event->name)
				  : event->name,
		.description = or_empty(event->desc),
		.first_mask = catalog->masks.count,
	};
	TRY_ALLOC(entry.name);
	pfm_event_attr_info_t mask;
	for (int i = 0; next_mask(event, &i, &mask); entry.mask_count++)
		TRY(vector_push(
			&catalog->masks,
			(struct catalog_mask){mask.name, or_empty(mask.desc), mask.code & 0xff}));
	return vector_push(&catalog->entries, entry);
}

struct error *pfm_list(struct catalog *catalog)
{
	pfm_pmu_info_t pmu;
	for (int id = 0; next_pmu(&id, &pmu);) {
		if (!pmu.is_present || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		pfm_event_info_t event;
		for (int i = pmu.first_event; event_info(i, &event); i = pfm_get_event_next(i))
			TRY(list_event(catalog, &pmu, &event));
	}
	return NULL;
}
