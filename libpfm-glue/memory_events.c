#include "libpfm-glue/memory_events.h"

#include <inttypes.h>

#include "lib/base/parse.h"
#include "libpfm-glue/names.h"
#include "libpfm-glue/pmu_files.h"

enum {
	/* In cycles: perf's default, and the least that intel_pmu's own mem-loads asks for. */
	DEFAULT_MIN_LATENCY = 30,
	LEAST_MIN_LATENCY = 3,
	/*
	 * At a frequency, a thread with few slow loads would get as many samples as one with many,
	 * and a sum of latencies would compare nothing. These give a busy CPU some thousands of
	 * samples a second. IBS counts in sixteens.
	 */
	LOAD_PERIOD = 4001,
	STORE_PERIOD = 100003,
	IBS_PERIOD = 16 * 31249,
	IBS_PERIOD_UNIT = 16,
	STACK_PERIOD_FACTOR = 7
};

static struct error *parse_word(const char *word, struct memory_request *request)
{
	if (starts_with(word, "ldlat="))
		return parse_in_range(word + strlen("ldlat="), LEAST_MIN_LATENCY, UINT16_MAX,
				      &request->min_latency);
	if (starts_with(word, "period="))
		return parse_in_range(word + strlen("period="), MIN_HARDWARE_PERIOD, INT32_MAX,
				      &request->period);
	bool is_loads = !strcmp(word, "loads") || !strcmp(word, "load");
	bool is_stores = !strcmp(word, "stores") || !strcmp(word, "store");
	request->loads |= is_loads;
	request->stores |= is_stores;
	return is_loads || is_stores
		       ? NULL
		       : error_new("'%s' is none of loads, stores, ldlat=CYCLES and period=N",
				   word);
}

struct error *memory_request_parse(const char *text, struct memory_request *request)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	string_list words CLEANUP_VECTOR = {0};
	TRY(parse_list(&strings, text, &words));
	request->loads = request->stores = false;
	vector_for_each(word, &words)
		TRY(parse_word(*word, request));
	if (!request->loads && !request->stores)
		request->loads = request->stores = true;
	return request->min_latency && !request->loads ? error_new("ldlat is only for loads")
						       : NULL;
}

static bool pmu_has(const struct pmu_list *pmus, const struct pmu *pmu, const char *folder,
		    const char *name)
{
	return *pmu_files_read(pmus, pmu, folder, name, "").text;
}

static const struct pmu *find_core_with(const struct pmu_list *pmus, const char *event)
{
	vector_for_each(pmu, &pmus->pmus) {
		if (pmu->is_core && pmu_has(pmus, pmu, "events", event))
			return pmu;
	}
	return NULL;
}

static uint64_t period_of(const struct memory_request *request, uint64_t usual)
{
	if (request->period || request->has_frequency)
		return request->period;
	return request->copies_stacks ? usual * STACK_PERIOD_FACTOR : usual;
}

static struct event_spec *last_event(const struct event_list *list)
{
	return &list->events.items[list->events.count - 1];
}

static struct error *add_event(struct event_list *list, const char *text, const char *name,
			       uint64_t period)
{
	size_t before = list->events.count;
	TRY(event_list_parse(list, text, EVENT_SAMPLING));
	if (list->events.count == before)
		return error_new("--memory samples %s itself; leave that out of --events", text);
	last_event(list)->name = name;
	last_event(list)->period = period;
	return NULL;
}

/* Golden Cove's load latency event works only in a group that mem-loads-aux leads. */
static struct error *find_leader(struct event_list *list, const struct pmu_list *pmus,
				 struct event_spec *loads)
{
	const struct pmu *core = find_core_with(pmus, "mem-loads-aux");
	struct event_spec leader = {0};
	if (!core)
		return NULL;
	TRY(sysfs_encode(pmus, &list->strings, core->name, "mem-loads-aux", &leader));
	loads->memory.leader = leader.code;
	return NULL;
}

static struct error *add_loads(struct event_list *list, const struct pmu_list *pmus,
			       const struct memory_request *request)
{
	uint64_t least = request->min_latency ? request->min_latency : DEFAULT_MIN_LATENCY;
	TRY(add_event(list, path_format("cpu/mem-loads,ldlat=%" PRIu64 "/pp", least).text,
		      "mem-loads", period_of(request, LOAD_PERIOD)));
	struct event_spec *event = last_event(list);
	TRY_ALLOC(event->description = pool_format(
			  &list->strings, "Loads that took over %" PRIu64 " cycles", least));
	/* So that recordings with different thresholds get separate columns. */
	TRY_ALLOC(event->mask_name = pool_format(&list->strings, "ldlat=%" PRIu64, least));
	event->memory.loads = true;
	event->memory.weighs_latency = !request->weighs_period;
	return find_leader(list, pmus, event);
}

static struct error *add_stores(struct event_list *list, const struct pmu_list *pmus,
				const struct memory_request *request)
{
	const struct pmu *core = find_core_with(pmus, "mem-stores");
	if (!core && request->loads)
		return event_list_note(list, "this CPU cannot sample stores, only loads");
	if (!core)
		return error_new(
			"this CPU cannot sample stores, which takes Sandy Bridge or later; "
			"write --memory=loads");
	TRY(add_event(list, "cpu/mem-stores/pp", "mem-stores", period_of(request, STORE_PERIOD)));
	struct event_spec *event = last_event(list);
	event->description = "Stores";
	event->memory.stores = true;
	/* Sandy Bridge and Ivy Bridge use the code of store latency for an event that has none. */
	event->memory.weighs_latency = !request->weighs_period &&
				       intel_code_has_latency(event->code.config) &&
				       !ends_with(core->model, "bridge");
	return NULL;
}

/* cnt_ctl counts micro-ops, not cycles, so each is as likely to be picked as any other. */
static struct error *add_ibs(struct event_list *list, const struct pmu_list *pmus,
			     const struct pmu *ibs, const struct memory_request *request)
{
	if (request->min_latency)
		return error_new("ldlat is for Intel's CPUs; IBS samples loads of any latency");
	struct text terms DEINIT(text_deinit) = {0};
	if (pmu_has(pmus, ibs, "format", "cnt_ctl"))
		text_add_item(&terms, ",", "cnt_ctl=1");
	/* From Linux 6.14 on, this lets a user who may not sample the kernel leave it out. */
	if (pmu_has(pmus, ibs, "format", "swfilt"))
		text_add_item(&terms, ",", "swfilt=1");
	uint64_t period = period_of(request, IBS_PERIOD);
	TRY(add_event(list, path_format("ibs_op/%s/", text_string(&terms)).text,
		      !request->stores  ? "mem-loads"
		      : !request->loads ? "mem-stores"
					: "mem-ops",
		      period - period % IBS_PERIOD_UNIT));
	struct event_spec *event = last_event(list);
	event->description = "Micro-ops, of which those that access memory are kept";
	event->precision = 0;
	event->memory.loads = request->loads;
	event->memory.stores = request->stores;
	event->memory.is_ibs = true;
	event->memory.weighs_latency = request->loads && !request->weighs_period;
	return NULL;
}

struct error *event_list_add_memory(struct event_list *list, const struct pmu_list *pmus,
				    const struct memory_request *request)
{
	const struct pmu *core = find_core_with(pmus, "mem-loads");
	if (core && pmu_has(pmus, core, "format", "ldlat")) {
		if (request->loads)
			TRY(add_loads(list, pmus, request));
		return request->stores ? add_stores(list, pmus, request) : NULL;
	}
	vector_for_each(pmu, &pmus->pmus) {
		if (!strcmp(pmu->name, "ibs_op"))
			return add_ibs(list, pmus, pmu, request);
	}
	struct error *error = error_new(
		"sampling loads and stores takes an Intel CPU with PEBS load latency (Nehalem or "
		"later; Gracemont or later for Atoms) or an AMD CPU with IBS, and %s; on any "
		"machine, '" OPERF " -e page-faults' and '" OPREPORT
		" --by=data' show which data faults",
		pmus->core_count
			? "this machine's PMU offers neither (virtual machines mostly hide "
			  "them, and some firmware turns IBS off)"
			: "this machine has no hardware counters");
	return as_unsupported(error);
}
