#include "daemon/count/count_plan.h"

#include "libpfm-glue/topdown.h"

/* Each pair is a group, so that its ratio stays exact when the counters are multiplexed. */
static const struct summary_pair {
	const char *whole, *part, *formula;
} summary_pairs[] = {
	{"cycles", "instructions", "instructions_per_cycle = instructions / cycles"},
	{"branches", "branch-misses", "branch_miss_percent = 100 * branch-misses / branches"},
	{"cache-references", "cache-misses",
	 "cache_miss_percent = 100 * cache-misses / cache-references"},
};

struct planning {
	struct count_plan *plan;
	const struct perf_host *host;
	struct event_list *events;
};

struct availability {
	bool opens;
	uint32_t absent_kinds;
};

void count_plan_deinit(struct count_plan *plan)
{
	metric_set_deinit(&plan->set);
	vector_free(&plan->indexes);
	vector_free(&plan->lacking);
}

/* Notes why an event that does not open is lacking. */
static struct error *try_event(const struct planning *planning, const char *name,
			       struct availability *found)
{
	struct event_list alone DEINIT(event_list_deinit) = {0};
	TRY(event_list_parse(&alone, name, EVENT_COUNTING));
	struct event_spec *event = alone.events.items;
	event->precision = 0;
	int cause = event_fit(planning->host, event);
	*found = (struct availability){!cause, event->absent_kinds};
	if (!cause)
		return NULL;
	struct lacking_event lacking = {name, "this CPU has no such event",
					!strcmp(name, "context-switches")};
	if (event_is_hardware(event) && !planning->host->pmus->core_count)
		lacking.reason = "this machine has no hardware counters (a virtual machine needs "
				 "its PMU turned on)";
	else if (cause == EACCES || cause == EPERM)
		lacking.reason = "counting in the kernel needs sudo, or "
				 "kernel.perf_event_paranoid=1";
	return vector_push(&planning->plan->lacking, lacking);
}

static struct error *add_pair(const struct planning *planning, const struct summary_pair *pair,
			      const char *clock)
{
	struct metric_set *set = &planning->plan->set;
	struct availability whole, part;
	TRY(try_event(planning, pair->whole, &whole));
	TRY(try_event(planning, pair->part, &part));
	if (whole.opens && !whole.absent_kinds && !strcmp(pair->whole, "cycles"))
		TRY(metric_set_parse(set, path_format("ghz = cycles / %s", clock).text));
	if (whole.opens && part.opens && whole.absent_kinds == part.absent_kinds) {
		TRY(metric_set_parse(set, pair->formula));
		return event_list_parse(planning->events,
					path_format("{%s,%s}", pair->whole, pair->part).text,
					EVENT_COUNTING);
	}
	if (whole.opens)
		TRY(event_list_parse(planning->events, pair->whole, EVENT_COUNTING));
	return part.opens ? event_list_parse(planning->events, pair->part, EVENT_COUNTING) : NULL;
}

static struct error *add_summary(const struct planning *planning)
{
	static const char *const counts[] = {"context-switches", "cpu-migrations", "page-faults"};
	/* It is not tried: if it cannot be opened nothing can, and the negotiation says why. */
	const char *clock = planning->host->whole_cpus ? "cpu-clock" : "task-clock";
	TRY(event_list_parse(planning->events, clock, EVENT_COUNTING));
	TRY(metric_set_parse(&planning->plan->set,
			     path_format("cpus_used = %s / " DURATION_EVENT, clock).text));
	for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
		struct availability found;
		TRY(try_event(planning, counts[i], &found));
		if (found.opens)
			TRY(event_list_parse(planning->events, counts[i], EVENT_COUNTING));
	}
	for (size_t i = 0; i < ARRAY_LENGTH(summary_pairs); i++)
		TRY(add_pair(planning, &summary_pairs[i], clock));
	return NULL;
}

static struct error *add_topdown(const struct planning *planning)
{
	struct topdown_plan split DEINIT(topdown_plan_deinit) = {0};
	struct topdown_request request = topdown_request_here(planning->host->pmus, TOPDOWN_COUNT);
	request.shows_kinds = true;
	TRY(topdown_plan(&request, &split));
	__auto_type events = &planning->events->events;
	size_t first = events->count;
	TRY(event_list_parse(planning->events, split.events.data, EVENT_COUNTING));
	for (size_t i = first; i < events->count; i++)
		events->items[i].is_auxiliary = true;
	return metric_set_parse(&planning->plan->set, split.formulas.data);
}

struct error *count_plan_add_built_in(struct count_plan *plan, const struct count_request *request,
				      const struct perf_host *host, struct event_list *events)
{
	struct planning planning = {plan, host, events};
	struct error *error = request->summary ? add_summary(&planning) : NULL;
	if (error)
		return error_wrap(error, "--summary");
	plan->first_share = plan->set.metrics.count;
	error = request->topdown ? add_topdown(&planning) : NULL;
	if (error)
		return error_wrap(error, "--topdown");
	plan->first_own = plan->set.metrics.count;
	return metric_events_find(events, &plan->set, EVENT_COUNTING, &plan->indexes);
}

struct error *count_plan_add_own(struct count_plan *plan, const struct count_request *request,
				 struct event_list *events)
{
	if (request->metrics.length)
		TRY(metric_set_parse(&plan->set, request->metrics.data));
	TRY(metric_events_find(events, &plan->set, EVENT_COUNTING, &plan->indexes));
	return events->events.count ? NULL
				    : error_new("the metrics name no event; add one, or --summary");
}

/* Events of different kinds of core can be added up. One that covers part of another's cannot. */
static struct error *check_pair(const struct event_spec *wider, const struct event_spec *narrower,
				const struct pmu_list *pmus)
{
	if (wider->is_auxiliary || narrower->is_auxiliary || !event_is_of_core(pmus, wider) ||
	    !(narrower->absent_kinds & ~wider->absent_kinds))
		return NULL;
	vector_for_each(core, &pmus->pmus) {
		if (core->is_core && !event_is_absent(wider, core) &&
		    !event_is_absent(narrower, core))
			return error_new("--metric: some kinds of core count %s and not %s, so the "
					 "result would be wrong; name one kind, as in \"%s/%s/\"",
					 wider->text, narrower->text, core->name, wider->name);
	}
	return NULL;
}

struct error *count_plan_check_cores(const struct count_plan *plan, const struct event_list *events,
				     const struct pmu_list *pmus)
{
	const int *indexes = plan->indexes.items;
	size_t count = plan->indexes.count;
	for (size_t i = plan->first_own; i < plan->set.metrics.count; i++) {
		uint64_t used = plan->set.metrics.items[i].events;
		for (size_t pair = 0; pair < count * count; pair++) {
			size_t a = pair / count, b = pair % count;
			if ((used >> a & used >> b & 1) && indexes[a] != ELAPSED_TIME &&
			    indexes[b] != ELAPSED_TIME)
				TRY(check_pair(&events->events.items[indexes[a]],
					       &events->events.items[indexes[b]], pmus));
		}
	}
	return NULL;
}
