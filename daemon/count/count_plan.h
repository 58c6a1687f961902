/* The events and formulas that ocount's --summary, --topdown and --metric come to on this machine.
 */
#ifndef OPLITE_DAEMON_COUNT_COUNT_PLAN_H
#define OPLITE_DAEMON_COUNT_COUNT_PLAN_H

#include "libpfm-glue/metric_events.h"
#include "libpfm-glue/open/negotiate.h"

struct count_request {
	bool summary, topdown;
	struct text metrics; /* their definitions */
};

static inline bool count_request_adds_events(const struct count_request *request)
{
	return request->summary || request->topdown || request->metrics.length;
}

/* An event of the summary that cannot be counted here. */
struct lacking_event {
	const char *name, *reason;
	bool is_in_rusage; /* so it is known all the same, once a command has ended */
};

/* A zeroed one is empty. */
struct count_plan {
	struct metric_set set;
	/* The set has the summary's metrics, then those of the split, and then the user's. */
	size_t first_share, first_own;
	int_list indexes; /* in the event list, of each event of the set */
	VECTOR(struct lacking_event) lacking;
};

void count_plan_deinit(struct count_plan *plan);
/* These two add events to the list, before it is negotiated. */
struct error *count_plan_add_built_in(struct count_plan *plan, const struct count_request *request,
				      const struct perf_host *host, struct event_list *events);
struct error *count_plan_add_own(struct count_plan *plan, const struct count_request *request,
				 struct event_list *events);
/* Afterwards: refuses a metric whose events would cover different parts of a hybrid CPU. */
struct error *count_plan_check_cores(const struct count_plan *plan, const struct event_list *events,
				     const struct pmu_list *pmus);

#endif
