#include "libpfm-glue/pmu.h"

#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

/* PERF_PMU_TYPE_SHIFT, which older headers lack. */
enum {
	PMU_TYPE_SHIFT = 32
};

static bool read_cpus(const char *folder, struct pmu *pmu, const char *file)
{
	char text[4096];
	if (read_small_file(path_format("%s/%s/%s", folder, pmu->name, file).text, text,
			    sizeof(text)) < 0)
		return false;
	/* The list is empty while all of its CPUs are offline. */
	error_free(parse_number_list(text, 0, MAX_CPU_NUMBER, &pmu->cpus));
	return true;
}

static void set_names(struct pmu *pmu, const char *name)
{
	memcpy(pmu->name, name, strlen(name));
	const char *tail = strrchr(name, '_');
	bool is_numbered = tail && tail[1] && !tail[1 + strspn(tail + 1, "0123456789")];
	memcpy(pmu->family, name, is_numbered ? (size_t)(tail - name) : strlen(name));
}

static void read_capabilities(const char *folder, struct pmu *pmu)
{
	read_line_of(path_format("%s/%s/caps/pmu_name", folder, pmu->name).text, pmu->model,
		     sizeof(pmu->model));
	pmu->max_precision = (int)read_number_or(
		path_format("%s/%s/caps/max_precise", folder, pmu->name).text, 0);
}

static int compare_pmus(const void *left, const void *right)
{
	const struct pmu *a = left, *b = right;
	return a->type != b->type ? COMPARE(a->type, b->type) : strcmp(a->name, b->name);
}

struct error *pmu_list_read(const char *path, struct pmu_list *list)
{
	list->folder = path;
	DIR *folder CLEANUP(closedir) = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		long long type =
			read_number_or(path_format("%s/%s/type", path, entry->d_name).text, -1);
		if (type < 0 || strlen(entry->d_name) >= sizeof(list->pmus.items->name))
			continue;
		TRY(vector_push(&list->pmus, (struct pmu){.type = (uint32_t)type}));
		struct pmu *pmu = &list->pmus.items[list->pmus.count - 1];
		set_names(pmu, entry->d_name);
		pmu->is_core = read_cpus(path, pmu, "cpus") || !strcmp(pmu->name, "cpu");
		if (pmu->is_core)
			read_capabilities(path, pmu);
		else
			read_cpus(path, pmu, "cpumask");
	}
	vector_sort(&list->pmus, compare_pmus);
	vector_for_each(pmu, &list->pmus) {
		if (pmu->is_core)
			pmu->core_index = (unsigned)list->core_count++ % 32;
	}
	return NULL;
}

void pmu_list_deinit(struct pmu_list *list)
{
	vector_for_each(pmu, &list->pmus)
		vector_free(&pmu->cpus);
	vector_free(&list->pmus);
	list->core_count = 0;
}

const struct pmu *pmu_of_cpu(const struct pmu_list *list, int cpu)
{
	vector_for_each(pmu, &list->pmus) {
		if (list->core_count > 1 && pmu->is_core && int_list_contains(&pmu->cpus, cpu))
			return pmu;
	}
	return NULL;
}

bool pmu_is_arm_core(const struct pmu *pmu)
{
	return pmu->is_core &&
	       (starts_with(pmu->name, "armv8_") || starts_with(pmu->name, "armv9_"));
}

/* The models are those that intel_pmu_init names. */
bool pmu_is_atom(const struct pmu *pmu)
{
	return !strcmp(pmu->name, "cpu_atom") || !strcmp(pmu->name, "cpu_lowpower") ||
	       strstr(pmu->model, "mont") || !strcmp(pmu->model, "bonnell") ||
	       starts_with(pmu->model, "knights");
}

const struct pmu *pmu_of_type(const struct pmu_list *list, uint32_t type)
{
	vector_for_each(pmu, &list->pmus) {
		if (pmu->type == type)
			return pmu;
	}
	return NULL;
}

bool pmu_is_package_wide(const struct pmu_list *list, uint32_t type)
{
	const struct pmu *pmu = pmu_of_type(list, type);
	return pmu && !pmu->is_core && pmu->cpus.count;
}

bool event_is_of_core(const struct pmu_list *list, const struct event_spec *event)
{
	const struct pmu *owner = pmu_of_type(list, event->code.type);
	return event_is_hardware(event) && (!owner || owner->is_core);
}

bool event_is_absent(const struct event_spec *event, const struct pmu *core)
{
	return core && (event->absent_kinds >> core->core_index & 1);
}

bool pmu_counts_package_event(const struct pmu *pmu, const struct event_spec *event)
{
	return !pmu->is_core && pmu->cpus.count &&
	       (pmu->type == event->code.type || same_text(pmu->family, event->pmu_family));
}

static bool is_generic(uint32_t type)
{
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

static const struct event_code *code_on(const struct pmu_list *list, const struct pmu *core,
					const struct event_spec *event)
{
	for (size_t i = 0; i < event->core_code_count; i++) {
		if (event->core_codes[i].pmu_type == core->type)
			return &event->core_codes[i].code;
	}
	const struct pmu *owner = pmu_of_type(list, event->code.type);
	bool fits = !event->core_code_count && (!owner || owner->type == core->type);
	return fits || event->for_any_core ? &event->code : NULL;
}

bool pmu_aim(const struct pmu_list *list, const struct pmu *core, const struct event_spec *event,
	     struct perf_event_attr *attr)
{
	if (!core || !event_is_of_core(list, event))
		return true;
	const struct event_code *code = code_on(list, core, event);
	if (!code || event_is_absent(event, core))
		return false;
	event_code_apply(code, attr);
	if (is_generic(attr->type))
		attr->config |= (uint64_t)core->type << PMU_TYPE_SHIFT;
	else
		attr->type = core->type;
	return true;
}

bool pmu_drop_extended_type(struct perf_event_attr *attr)
{
	if (!is_generic(attr->type) || !(attr->config >> PMU_TYPE_SHIFT))
		return false;
	attr->config = (uint32_t)attr->config;
	return true;
}

bool pmu_aim_by_code(const struct pmu *core, const struct event_spec *event,
		     struct perf_event_attr *attr)
{
	static const uint8_t codes[PERF_COUNT_HW_MAX] = {
		[PERF_COUNT_HW_CPU_CYCLES] = 0x11,       [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
		[PERF_COUNT_HW_CACHE_REFERENCES] = 0x04, [PERF_COUNT_HW_CACHE_MISSES] = 0x03,
		[PERF_COUNT_HW_BRANCH_MISSES] = 0x10,    [PERF_COUNT_HW_BUS_CYCLES] = 0x1d,
	};
	const struct event_code *code = &event->code;
	if (!pmu_is_arm_core(core) || code->type != PERF_TYPE_HARDWARE ||
	    code->config >= ARRAY_LENGTH(codes) || !codes[code->config])
		return false;
	attr->type = core->type;
	attr->config = codes[code->config];
	return true;
}

bool pmu_aim_at_cpu(const struct pmu_list *list, int cpu, const struct event_spec *event,
		    struct perf_event_attr *attr)
{
	if (pmu_is_package_wide(list, attr->type))
		return int_list_contains(&pmu_of_type(list, attr->type)->cpus, cpu);
	return pmu_aim(list, pmu_of_cpu(list, cpu), event, attr);
}
