#include "daemon/self_test/checks.h"

#include <inttypes.h>
#include <math.h>
#include <sched.h>

#include "daemon/self_test/access_checks.h"
#include "daemon/self_test/branch_checks.h"
#include "daemon/self_test/own_counts.h"
#include "daemon/self_test/own_samples.h"
#include "daemon/self_test/slot_checks.h"
#include "libpfm-glue/open/negotiate.h"

enum {
	FREQUENCY = 1999,
	WANTED_SAMPLES = 600,
	LEAST_SAMPLES = 100,
	WANTED_CACHE_SAMPLES = 100,
	LOOP_ITERATIONS = 25000000
};

/* In percent. Each interrupt adds an instruction or so to a count, and scaling is an estimate. */
#define COUNT_TOLERANCE 1.0
#define SCALED_TOLERANCE 15.0
#define LEAST_IN_WORKLOAD 90.0
#define LEAST_RIGHT_STACKS 95.0

static void require(struct finding *finding, bool holds)
{
	if (!holds)
		finding->verdict = VERDICT_FAILED;
}

/* Negotiates events as operf and ocount do, except that needing a fallback is a finding here. */
static struct error *prepare_events(const struct pmu_list *pmus, const char *text,
				    enum event_use use, bool takes_stacks, struct event_list *list)
{
	TRY(event_list_parse(list, text, use));
	if (use == EVENT_SAMPLING)
		TRY(event_list_set_rates(list, FREQUENCY));
	struct perf_host host = perf_host_detect(pmus, false);
	host.takes_stacks = takes_stacks;
	host.may_run_guests = false;
	TRY(events_negotiate(list, use, &host));
	vector_for_each(event, &list->events) {
		if (event->stands_for || event->failed_trial)
			return error_new("%s", list->notes.items[list->notes.count - 1]);
	}
	return NULL;
}

static struct error *check_count(const struct pmu_list *pmus, int unused, struct finding *finding)
{
	(void)unused;
	struct event_list list DEINIT(event_list_deinit) = {0};
	count_list counts CLEANUP_VECTOR = {0};
	TRY(prepare_events(pmus, "instructions:u", EVENT_COUNTING, false, &list));
	TRY(count_own_loop(pmus, &list, LOOP_ITERATIONS, &counts));
	const struct count *count = counts.items;
	if (count_is_missing(count))
		return error_new(
			"instructions was never scheduled: %s",
			explain_unscheduled(&list, list.events.items, count->enabled).text);
	uint64_t truth = (uint64_t)LOOP_ITERATIONS * LOOP_INSTRUCTIONS;
	double error = percent(count->scaled, truth) - 100;
	bool is_scaled = percent(count->running, count->enabled) < 99;
	require(finding, fabs(error) <= (is_scaled ? SCALED_TOLERANCE : COUNT_TOLERANCE));
	text_add(&finding->detail, "%s instructions%s in a loop of %s (%+.2f%%)",
		 group_digits(count->scaled).text, is_scaled ? ", scaled," : "",
		 group_digits(truth).text, error);
	return NULL;
}

/* The loop is lengthened until it spans enough multiplexing intervals to run each event often. */
static struct error *check_multiplexing(const struct pmu_list *pmus, int unused,
					struct finding *finding)
{
	(void)unused;
	enum {
		EVENTS = 20,
		LONGEST_LOOP = 1024
	};
	struct event_list list DEINIT(event_list_deinit) = {0};
	struct text events DEINIT(text_deinit) = {0};
	for (int i = 0; i < EVENTS; i++)
		text_add_item(&events, ",", "{instructions:u}");
	TRY(prepare_events(pmus, text_string(&events), EVENT_COUNTING, false, &list));
	count_list counts CLEANUP_VECTOR = {0};
	TRY(count_own_loop(pmus, &list, LOOP_ITERATIONS, &counts));
	uint64_t factor = 1 + 3 * UNSCHEDULED_AFTER / (counts.items->enabled + 1);
	uint64_t iterations = LOOP_ITERATIONS * (factor < LONGEST_LOOP ? factor : LONGEST_LOOP);
	TRY(count_own_loop(pmus, &list, iterations, &counts));
	double worst = 0, least_running = 100;
	vector_for_each(count, &counts) {
		worst = fmax(worst,
			     fabs(percent(count->scaled, iterations * LOOP_INSTRUCTIONS) - 100));
		least_running = fmin(least_running, percent(count->running, count->enabled));
	}
	if (least_running > 99)
		finding->verdict = VERDICT_ABSENT;
	require(finding, worst <= SCALED_TOLERANCE);
	text_add(&finding->detail,
		 "%d events each ran at least %.0f%% of the time, and scale to within %.1f%%",
		 EVENTS, least_running, worst);
	return NULL;
}

static void judge_three_to_one(const struct own_event *event, struct finding *finding)
{
	uint64_t both = event->in_part[PART_THREE] + event->in_part[PART_ONE];
	double share = percent(event->in_part[PART_THREE], both);
	double tolerance = DEVIATIONS * sqrt(75.0 * 25 / (double)(both ? both : 1));
	require(finding, both >= LEAST_SAMPLES && fabs(share - 75) <= tolerance &&
				 percent(both, event->total) >= LEAST_IN_WORKLOAD);
	text_add(&finding->detail,
		 "%" PRIu64 ":%" PRIu64 " for 3:1 (%.0f%%; 75 +/- %.0f), and %" PRIu64 " elsewhere",
		 event->in_part[PART_THREE], event->in_part[PART_ONE], share, fmin(tolerance, 25),
		 event->total - both);
}

static struct error *check_samples(const struct pmu_list *pmus, int takes_stacks,
				   struct finding *finding)
{
	struct event_list list DEINIT(event_list_deinit) = {0};
	struct own_samples samples;
	TRY(prepare_events(pmus, "cycles:u", EVENT_SAMPLING, takes_stacks, &list));
	TRY(sample_own_workload(
		&(struct own_sampling){pmus, &list, takes_stacks, false, WANTED_SAMPLES},
		&samples));
	judge_three_to_one(samples.events, finding);
	if (!takes_stacks) {
		text_add(&finding->detail, "; precision %d", samples.usage->precision);
		return NULL;
	}
	const uint64_t *in_part = samples.events->in_part;
	double right =
		percent(samples.events->right_stacks, in_part[PART_THREE] + in_part[PART_ONE]);
	require(finding, right >= LEAST_RIGHT_STACKS);
	text_add(&finding->detail, "; %.0f%% of the stacks are right", right);
	return NULL;
}

static struct error *check_group(const struct pmu_list *pmus, int unused, struct finding *finding)
{
	(void)unused;
	struct event_list list DEINIT(event_list_deinit) = {0};
	struct own_samples samples;
	TRY(prepare_events(pmus, "{cycles,instructions}:u", EVENT_SAMPLING, false, &list));
	TRY(sample_own_workload(&(struct own_sampling){pmus, &list, false, false, WANTED_SAMPLES},
				&samples));
	judge_three_to_one(samples.events, finding);
	double together = percent(samples.usage[1].time_running, samples.usage[0].time_running);
	require(finding, samples.events[1].total && fabs(together - 100) <= COUNT_TOLERANCE);
	text_add(&finding->detail, "; the second ran %.0f%% as long, with %" PRIu64 " samples",
		 together, samples.events[1].total);
	return NULL;
}

static struct error *check_cache_event(const struct pmu_list *pmus, int unused,
				       struct finding *finding)
{
	(void)unused;
	static const char *const choices[] = {"cache-misses:u", "L1-dcache-load-misses:u"};
	for (size_t i = 0; i < ARRAY_LENGTH(choices); i++) {
		struct event_list list DEINIT(event_list_deinit) = {0};
		struct error *refusal CLEANUP(error_free) =
			prepare_events(pmus, choices[i], EVENT_SAMPLING, false, &list);
		if (refusal || event_is_absent(list.events.items, pmu_of_cpu(pmus, sched_getcpu())))
			continue;
		struct own_samples samples;
		TRY(sample_own_workload(
			&(struct own_sampling){pmus, &list, false, true, WANTED_CACHE_SAMPLES},
			&samples));
		double share = percent(samples.events->in_part[PART_MEMORY], samples.events->total);
		require(finding, share > 50);
		text_add(&finding->detail,
			 "%" PRIu64 " samples of %s, %.0f%% in the loop that misses",
			 samples.events->total, list.events.items->name, share);
		return NULL;
	}
	finding->verdict = VERDICT_ABSENT;
	text_add(&finding->detail, "neither cache-misses nor L1-dcache-load-misses opens");
	return NULL;
}

static struct error *check_precision(const struct pmu_list *pmus, int level,
				     struct finding *finding)
{
	struct event_list list DEINIT(event_list_deinit) = {0};
	struct own_samples samples;
	TRY(prepare_events(pmus, path_format("cycles:u:precise=%d", level).text, EVENT_SAMPLING,
			   false, &list));
	if (list.events.items->precision < level) {
		finding->verdict = VERDICT_ABSENT;
		text_add(&finding->detail, "the driver does not offer it to this user");
		return NULL;
	}
	TRY(sample_own_workload(&(struct own_sampling){pmus, &list, false, false, WANTED_SAMPLES},
				&samples));
	judge_three_to_one(samples.events, finding);
	return NULL;
}

const struct pmu_check pmu_checks[] = {
	{"Counting", check_count, 0},
	{"Sampling", check_samples, false},
	{"Stacks", check_samples, true},
	{"Group", check_group, 0},
	{"Group reads", check_group_reads, 0},
	{"Top-down", check_counted_split, 0},
	{"Slot samples", check_sampled_split, 0},
	{"Multiplexing", check_multiplexing, 0},
	{"Cache event", check_cache_event, 0},
	{"Branches", check_branches, false},
	{"LBR stacks", check_branches, true},
	{"Memory", check_memory, 0},
	{"Precision 1", check_precision, 1},
	{"Precision 2", check_precision, 2},
	{"Precision 3", check_precision, 3},
	{0},
};
