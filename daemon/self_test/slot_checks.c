#include "daemon/self_test/slot_checks.h"

#include <inttypes.h>
#include <math.h>
#include <sched.h>

#include "daemon/self_test/own_counts.h"
#include "daemon/self_test/own_samples.h"
#include "libpfm-glue/metric_events.h"
#include "libpfm-glue/open/features.h"
#include "libpfm-glue/read_groups.h"
#include "libpfm-glue/topdown.h"

enum {
	FREQUENCY = 1999,
	WANTED_SAMPLES = 400,
	LEAST_SAMPLES = 100,
	ITERATIONS = 50000000
};

/* An iteration is two instructions, which some cores fuse into one slot. */
#define LEAST_SLOTS 0.5
#define MOST_SLOTS 3.0
/* In percent. The loop's one branch is always predicted. */
#define MOST_BAD_SPECULATION 15.0
#define SHARE_TOLERANCE 10.0
/* Each counter's last period has no sample. */
#define LEAST_COVERAGE 90.0

struct split {
	struct event_list events;
	struct metric_set set;
	int_list indexes;
};

static void split_deinit(struct split *split)
{
	event_list_deinit(&split->events);
	metric_set_deinit(&split->set);
	vector_free(&split->indexes);
}

static struct error *negotiate(const struct pmu_list *pmus, enum event_use use,
			       struct event_list *events)
{
	if (use == EVENT_SAMPLING) {
		TRY(read_groups_settle(events, true));
		TRY(event_list_set_rates(events, FREQUENCY));
	}
	struct perf_host host = perf_host_detect(pmus, false);
	host.may_run_guests = false;
	return events_negotiate(events, use, &host);
}

/* For the kind of core that this runs on. One that has no split makes the finding absent. */
static struct error *prepare_split(const struct pmu_list *pmus, enum topdown_use how,
				   struct split *split, struct finding *finding)
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	struct topdown_request request = topdown_request_here(pmus, how);
	request.only = pmu_of_cpu(pmus, sched_getcpu());
	request.modifiers = "u";
	struct error *refusal CLEANUP(error_free) = topdown_plan(&request, &plan);
	if (refusal) {
		finding->verdict = VERDICT_ABSENT;
		text_add(&finding->detail, "%.*s", (int)strcspn(refusal->message, ";"),
			 refusal->message);
		return NULL;
	}
	enum event_use use = how == TOPDOWN_COUNT ? EVENT_COUNTING : EVENT_SAMPLING;
	TRY(event_list_parse(&split->events, plan.events.data, use));
	TRY(metric_set_parse(&split->set, plan.formulas.data));
	TRY(metric_events_find(&split->events, &split->set, use, &split->indexes));
	return negotiate(pmus, use, &split->events);
}

/* The counts are by the index of their events, and scaled for multiplexing. */
static void evaluate(const struct split *split, const double *by_event, double *values)
{
	double counts[MAX_METRIC_EVENTS];
	for (size_t i = 0; i < split->indexes.count; i++) {
		int index = split->indexes.items[i];
		double scale = split->events.events.items[index].scale;
		counts[i] = by_event[index] * (scale ? scale : 1);
	}
	metric_set_evaluate(&split->set, counts, values);
}

static double value_of(const struct split *split, const double *values, const char *name)
{
	vector_for_each(metric, &split->set.metrics) {
		if (!strcmp(metric->name, name))
			return values[metric - split->set.metrics.items];
	}
	return NAN;
}

struct error *check_counted_split(const struct pmu_list *pmus, int unused, struct finding *finding)
{
	(void)unused;
	struct split split DEINIT(split_deinit) = {0};
	count_list counts CLEANUP_VECTOR = {0};
	TRY(prepare_split(pmus, TOPDOWN_COUNT, &split, finding));
	if (finding->verdict == VERDICT_ABSENT)
		return NULL;
	TRY(count_own_loop(pmus, &split.events, ITERATIONS, &counts));
	double by_event[MAX_WRITTEN_EVENTS] = {0}, values[MAX_METRICS], sum = 0;
	vector_for_each(event, &split.events.events) {
		const struct count *count = &counts.items[event - split.events.events.items];
		if (count_is_missing(count))
			return error_new(
				"%s was never scheduled: %s", event->name,
				explain_unscheduled(&split.events, event, count->enabled).text);
		by_event[count->event] = (double)count->scaled;
	}
	evaluate(&split, by_event, values);
	for (size_t i = 0; i < split.set.metrics.count; i++)
		sum += split.set.metrics.items[i].is_hidden ? 0 : values[i];
	double slots = value_of(&split, values, "_retiring") / ITERATIONS;
	double bad = value_of(&split, values, "bad_speculation");
	if (!(slots >= LEAST_SLOTS && slots <= MOST_SLOTS && bad <= MOST_BAD_SPECULATION &&
	      fabs(sum - 100) <= SHARE_TOLERANCE))
		finding->verdict = VERDICT_FAILED;
	text_add(&finding->detail,
		 "%.2f slots retire for 2 instructions; %.0f%% bad speculation; %.0f%% in all",
		 slots, bad, sum);
	return NULL;
}

static struct error *sample(const struct pmu_list *pmus, const struct event_list *events,
			    struct own_samples *samples)
{
	return sample_own_workload(
		&(struct own_sampling){.pmus = pmus, .events = events, .wanted = WANTED_SAMPLES},
		samples);
}

struct error *check_sampled_split(const struct pmu_list *pmus, int unused, struct finding *finding)
{
	(void)unused;
	struct split split DEINIT(split_deinit) = {0};
	struct own_samples samples;
	TRY(prepare_split(pmus, TOPDOWN_SAMPLE, &split, finding));
	if (finding->verdict == VERDICT_ABSENT)
		return NULL;
	TRY(sample(pmus, &split.events, &samples));
	double counted[MAX_WRITTEN_EVENTS] = {0}, sampled[MAX_WRITTEN_EVENTS] = {0};
	for (size_t i = 0; i < split.events.events.count; i++) {
		const struct event_usage *usage = &samples.usage[i];
		double scale = usage->time_running
				       ? (double)usage->time_enabled / (double)usage->time_running
				       : NAN;
		counted[i] = (double)usage->count * scale;
		sampled[i] = (double)usage->sampled * scale;
	}
	double truth[MAX_METRICS], estimate[MAX_METRICS], worst = 0;
	evaluate(&split, counted, truth);
	evaluate(&split, sampled, estimate);
	for (size_t i = 0; i < split.set.metrics.count; i++) {
		double error = fabs(truth[i] - estimate[i]);
		if (!split.set.metrics.items[i].is_hidden)
			worst = fmax(worst, isnan(error) ? 100 : error);
	}
	if (worst > SHARE_TOLERANCE)
		finding->verdict = VERDICT_FAILED;
	text_add(&finding->detail, "the samples' split is within %.1f points of the counts'",
		 worst);
	return NULL;
}

struct error *check_group_reads(const struct pmu_list *pmus, int unused, struct finding *finding)
{
	(void)unused;
	if (!can_read_inherited_events()) {
		finding->verdict = VERDICT_ABSENT;
		text_add(&finding->detail,
			 "a task's samples can read their group from Linux 6.12 on");
		return NULL;
	}
	struct event_list events DEINIT(event_list_deinit) = {0};
	struct own_samples samples;
	TRY(event_list_parse(&events, "{cycles,instructions}:Su", EVENT_SAMPLING));
	events.events.items->is_in_metric = true;
	TRY(negotiate(pmus, EVENT_SAMPLING, &events));
	TRY(sample(pmus, &events, &samples));
	const struct event_usage *read = &samples.usage[1];
	double coverage = percent(read->sampled, read->count);
	/* A counter's first reading reaches back to its last sample before the start. */
	if (samples.events[1].total < LEAST_SAMPLES || coverage < LEAST_COVERAGE ||
	    read->sampled > read->count + samples.counted_before[1])
		finding->verdict = VERDICT_FAILED;
	text_add(&finding->detail, "%" PRIu64 " samples of cycles read %.1f%% of the instructions",
		 samples.events[1].total, coverage);
	return NULL;
}
