#include "daemon/self_test/branch_checks.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/self_test/own_samples.h"
#include "libpfm-glue/branch_kinds.h"
#include "libpfm-glue/open/branches.h"

enum {
	FREQUENCY = 997,
	WANTED_SAMPLES = 200,
	LEAST_SAMPLES = 50
};

/* In percent. */
#define LEAST_RIGHT 90.0

/* One sample's records are nearly all of one loop, so it is the samples that are independent. */
static bool judge_edges(const struct own_event *event, uint64_t samples, struct text *detail)
{
	uint64_t three = event->loops_in_part[PART_THREE], one = event->loops_in_part[PART_ONE];
	double tolerance = DEVIATIONS * sqrt(75.0 * 25 / (double)(samples ? samples : 1));
	text_add(detail,
		 "%" PRIu64 ":%" PRIu64 " loop branches for 3:1 (%.0f%%; 75 +/- %.0f), and %" PRIu64
		 " others",
		 three, one, percent(three, three + one), fmin(tolerance, 25),
		 event->branches - three - one);
	return fabs(percent(three, three + one) - 75) <= tolerance &&
	       percent(three + one, event->branches) >= LEAST_RIGHT;
}

static bool judge_callers(const struct own_event *event, uint64_t samples, struct text *detail)
{
	text_add(detail, "%" PRIu64 " of %" PRIu64 " samples have the right caller",
		 event->right_callers, samples);
	return percent(event->right_callers, samples) >= LEAST_RIGHT;
}

struct error *check_branches(const struct pmu_list *pmus, int of_stacks, struct finding *finding)
{
	struct event_list list DEINIT(event_list_deinit) = {0};
	TRY(event_list_parse(&list, "cycles:u:precise=0", EVENT_SAMPLING));
	TRY(event_list_set_rates(&list, FREQUENCY));
	struct perf_host host = perf_host_detect(pmus, false);
	host.may_run_guests = false;
	TRY(events_negotiate(&list, EVENT_SAMPLING, &host));
	struct branch_request request = {of_stacks ? LBR_CALL_STACK_KINDS : PERF_SAMPLE_BRANCH_ANY,
					 of_stacks, !of_stacks};
	struct error *refusal CLEANUP(error_free) = events_add_branches(&list, &request, &host);
	if (refusal && refusal->errnum == ENOTSUP) {
		finding->verdict = VERDICT_ABSENT;
		text_add(&finding->detail, "%s", refusal->message);
		return NULL;
	}
	TRY(TAKE(refusal));
	struct own_samples samples;
	TRY(sample_own_workload(&(struct own_sampling){.pmus = pmus,
						       .events = &list,
						       .takes_stacks = of_stacks,
						       .wanted = WANTED_SAMPLES},
				&samples));
	const struct own_event *event = samples.events;
	uint64_t in_loops = event->in_part[PART_THREE] + event->in_part[PART_ONE];
	if (!(of_stacks ? judge_callers : judge_edges)(event, in_loops, &finding->detail) ||
	    in_loops < LEAST_SAMPLES)
		finding->verdict = VERDICT_FAILED;
	return NULL;
}
