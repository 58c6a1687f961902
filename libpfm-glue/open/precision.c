/* Which precise_ip each event gets. That one opens proves little: doc/events.md has the rules. */
#include "libpfm-glue/open/host.h"

/* Level 3 is tied to one particular counter (intel_pebs_aliases_skl, glc_get_event_constraints). */
enum {
	DEFAULT_PRECISION = 2
};

/*
 * Intel's cores from Haswell on, as intel_pmu_init names them. Older ones need the LBR for level 2,
 * older Atoms have PEBS on one counter, and AMD moves the event to IBS, which has one slot.
 */
static bool has_cheap_pebs(const struct pmu *core)
{
	return core->max_precision >= DEFAULT_PRECISION &&
	       (!strcmp(core->model, "haswell") || !strcmp(core->model, "broadwell") ||
		!strcmp(core->model, "skylake") || !strcmp(core->model, "icelake") ||
		ends_with(core->model, "_rapids") || ends_with(core->model, "_hybrid"));
}

/* Only intel_pmu_pebs_enable turns on the load latency and precise store events. */
static bool needs_pebs(const struct event_spec *event, const struct perf_host *host)
{
	const struct pmu *pmu = pmu_of_type(host->pmus, event->code.type);
	uint16_t code = (uint16_t)event->code.config;
	return pmu && *pmu->model && (code == 0x1cd || code == 0x2cd);
}

static bool is_precision_free(const struct event_list *list, const struct event_spec *event,
			      const struct perf_host *host)
{
	/* The stack is of a later moment, and intel_guest_get_msrs turns PEBS off in guests. */
	if (host->takes_stacks || (host->may_run_guests && !event->exclude_guest) ||
	    !(event->is_cycles || event->has_pebs))
		return false;
	/* Precise cycles leave their fixed counter for a general one, which another may need. */
	vector_for_each(other, &list->events) {
		if (other != event && event_is_of_core(host->pmus, other))
			return false;
	}
	vector_for_each(pmu, &host->pmus->pmus) {
		if (pmu->is_core && !has_cheap_pebs(pmu))
			return false;
	}
	return host->pmus->core_count > 0;
}

/* IBS refuses every exclude_ flag (PERF_PMU_CAP_NO_EXCLUDE), so it takes all and we choose. */
static bool opens_alone(const struct perf_host *host, struct event_spec *event)
{
	event->filters_modes = false;
	int cause = events_try(host, event, 1);
	if (cause != EINVAL || (event->kernel && event->user))
		return !cause;
	event->filters_modes = true;
	event->filters_modes = !events_try(host, event, 1);
	return event->filters_modes;
}

static int try_its_group(const struct event_list *list, const struct event_spec *event,
			 const struct perf_host *host)
{
	const struct event_spec *first = host->leader ? host->leader : event, *end = event + 1;
	while (end < list->events.items + list->events.count && end->group == event->group)
		end++;
	return events_try(host, first, (size_t)(end - first));
}

/* Gives NULL if the event works at its present precision, and otherwise the reason. */
static const char *find_obstacle(const struct event_list *list, struct event_spec *event,
				 const struct perf_host *host, bool checks_group)
{
	if (!opens_alone(host, event))
		return "";
	if (checks_group && try_its_group(list, event, host))
		return ", as its group cannot hold it so (on AMD, a precise event is on a PMU of its own)";
	enum trial_result result = event_try_sampling(host, event);
	event->failed_trial |= result != TRIAL_PASSED;
	return result == TRIAL_SILENT ? ", as with that precision it counts but gives no samples"
	       : result == TRIAL_UNSCHEDULED
		       ? ", as another user of the counters holds the one that it would need"
		       : NULL;
}

static struct error *settle(struct event_list *list, struct event_spec *event, int wanted,
			    const struct perf_host *host)
{
	int level = wanted == PRECISION_HIGHEST ? MAX_PRECISION : wanted;
	if (wanted == PRECISION_DEFAULT)
		level = is_precision_free(list, event, host) ? DEFAULT_PRECISION : 0;
	int limit = event_is_hardware(event) ? host->max_precision : 0;
	level = level < limit ? level : limit;
	/* A group that is too large anyway is refused when it is opened. */
	bool checks_group = level && event->group && !try_its_group(list, event, host);
	const char *reason = "", *obstacle;
	for (event->precision = level;
	     event->precision && (obstacle = find_obstacle(list, event, host, checks_group));
	     event->precision--)
		reason = *reason ? reason : obstacle;
	event->filters_modes &= event->precision > 0;
	if (wanted <= event->precision && !*reason)
		return NULL;
	return event_list_note(list, "%s has precision %d here, not %d%s", event->name,
			       event->precision, wanted > 0 ? wanted : level, reason);
}

struct error *events_settle_precision(struct event_list *list, const int *wanted,
				      const struct perf_host *host)
{
	vector_for_each(event, &list->events) {
		struct perf_host in_group = host_with_leader(host, list, event);
		bool is_needed = *wanted == PRECISION_DEFAULT && needs_pebs(event, host);
		TRY(settle(list, event, is_needed ? DEFAULT_PRECISION : *wanted, &in_group));
		wanted++;
	}
	return NULL;
}
