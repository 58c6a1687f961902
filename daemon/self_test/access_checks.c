#include "daemon/self_test/access_checks.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/self_test/own_samples.h"
#include "libpfm-glue/memory_events.h"
#include "libpfm-glue/open/memory_checks.h"

enum {
	FREQUENCY = 1999,
	WANTED_SAMPLES = 400,
	LEAST_SAMPLES = 50,
	/* The workload's loads hit the first-level cache. */
	LEAST_LATENCY = 3
};

#define LEAST_PART 0.9

static bool has_ibs(const struct event_list *list)
{
	return list->events.count && list->events.items->memory.is_ibs;
}

static struct error *prepare_events(const struct pmu_list *pmus, struct event_list *list)
{
	struct memory_request request = {.loads = true, .stores = true, .has_frequency = true};
	vector_for_each(pmu, &pmus->pmus) {
		if (*pmu->model)
			request.min_latency = LEAST_LATENCY;
	}
	TRY(event_list_add_memory(list, pmus, &request));
	TRY(event_list_set_rates(list, FREQUENCY));
	vector_for_each(event, &list->events)
		event->kernel = has_ibs(list);
	struct perf_host host = perf_host_detect(pmus, false);
	host.may_run_guests = false;
	return events_negotiate_with_memory(list, &host);
}

static bool is_three_to_one(const struct own_accesses *seen, bool of_stores, struct text *detail)
{
	uint64_t three = seen->at_three[of_stores], both = three + seen->at_one[of_stores];
	uint64_t elsewhere = seen->elsewhere[of_stores];
	text_add(detail, "%s %" PRIu64 ":%" PRIu64 " for 3:1, and %" PRIu64 " elsewhere; ",
		 of_stores ? "stores" : "loads", three, both - three, elsewhere);
	return both >= LEAST_SAMPLES && (double)both >= LEAST_PART * (double)(both + elsewhere) &&
	       fabs((double)three - 0.75 * (double)both) <=
		       DEVIATIONS * sqrt(0.75 * 0.25 * (double)both);
}

struct error *check_memory(const struct pmu_list *pmus, int unused, struct finding *finding)
{
	(void)unused;
	struct event_list list DEINIT(event_list_deinit) = {0};
	struct error *refusal CLEANUP(error_free) = prepare_events(pmus, &list);
	if (refusal && list.events.count && list.events.items->failed_trial)
		return TAKE(refusal);
	if (refusal) {
		finding->verdict = VERDICT_ABSENT;
		text_add(&finding->detail, "%s",
			 list.events.count ? refusal->message
					   : "the CPU has neither PEBS load latency nor IBS");
		return NULL;
	}
	struct own_sampling sampling = {
		.pmus = pmus, .events = &list, .misses_caches = true, .wanted = WANTED_SAMPLES};
	struct own_samples samples;
	TRY(sample_own_workload(&sampling, &samples));
	const struct own_accesses *seen = &samples.accesses;
	bool holds = is_three_to_one(seen, false, &finding->detail);
	if (list.events.items[list.events.count - 1].memory.stores)
		holds &= is_three_to_one(seen, true, &finding->detail);
	double least = LEAST_PART * (double)(seen->at_three[0] + seen->at_one[0]);
	text_add(&finding->detail, "%" PRIu64 " loads have a level", seen->with_level);
	holds &= (double)seen->with_level >= least;
	/* IBS times only the loads that miss. */
	if (!has_ibs(&list)) {
		text_add(&finding->detail, ", and %" PRIu64 " a latency", seen->with_latency);
		holds &= (double)seen->with_latency >= least;
	}
	if (!holds)
		finding->verdict = VERDICT_FAILED;
	return NULL;
}
