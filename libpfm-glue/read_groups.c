#include "libpfm-glue/read_groups.h"

bool read_group_take_modifier(char *suffix)
{
	for (char *colon = suffix; (colon = strchr(colon, ':')); colon++) {
		size_t length = strcspn(colon + 1, ":");
		char *letter = memchr(colon + 1, 'S', length);
		if (!letter || strspn(colon + 1, "ukhpUKPGHS") != length)
			continue;
		const char *rest = letter + 1;
		memmove(length == 1 ? colon : letter, rest, strlen(rest) + 1);
		return true;
	}
	return false;
}

/* Behind slots, the codes from INTEL_TD_METRIC_RETIRING to INTEL_TD_METRIC_MAX. */
static bool is_perf_metric(const struct event_spec *leader, const struct event_spec *event)
{
	return event_is_hardware(leader) && leader->code.config == 0x400 &&
	       event->code.type == leader->code.type &&
	       (event->code.config & ~UINT64_C(0x700)) == 0x8000;
}

static struct error *settle(struct event_list *list, struct event_spec *first,
			    const struct event_spec *end, bool can_read)
{
	/* intel_pmu_hw_config lets neither these metrics nor the slots that lead them sample. */
	struct event_spec *sampler = NULL;
	bool has_metrics = false;
	for (struct event_spec *event = first + 1; event < end; event++) {
		has_metrics |= is_perf_metric(first, event);
		sampler = sampler || is_perf_metric(first, event) ? sampler : event;
	}
	sampler = has_metrics ? sampler : first;
	if (has_metrics && (!sampler || !first->reads_group))
		return error_new("slots and the top-down metrics cannot take samples; use "
				 "--topdown, or write '{slots,cycles,topdown-retiring}:S'");
	if (!first->reads_group)
		return NULL;
	if (has_metrics && !can_read)
		return error_new(
			"before Linux 6.12, samples can read the top-down metrics only "
			"with --system-wide or --cgroup; plain --topdown works for a task");
	for (struct event_spec *event = first; event < end; event++) {
		event->reads_group = can_read && event == sampler;
		event->is_only_read = can_read && event != sampler;
		if (event->is_only_read) {
			event->period = event->frequency = 0;
			event->precision = 0;
		}
	}
	return can_read
		       ? NULL
		       : event_list_note(list,
					 "before Linux 6.12 a task's samples cannot read its group "
					 "(:S), so each member takes samples of its own");
}

struct error *read_groups_settle(struct event_list *list, bool can_read)
{
	struct event_spec *events = list->events.items;
	for (size_t first = 0, end = 0; first < list->events.count; first = end) {
		while (end < list->events.count && events[end].group == events[first].group)
			end++;
		if (events[first].group)
			TRY(settle(list, &events[first], &events[end], can_read));
	}
	return NULL;
}
