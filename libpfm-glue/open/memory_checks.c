#include "libpfm-glue/open/memory_checks.h"

#include "libpfm-glue/open/host.h"

/* Before Linux 6.2 a task has one hardware context, so IBS has none (perf_invalid_context). */
static struct error *check_ibs_follows_tasks(const struct event_spec *event,
					     const struct perf_host *host)
{
	if (host->whole_cpus || events_try(host, event, 1) != EINVAL)
		return NULL;
	struct perf_host everywhere = *host;
	everywhere.whole_cpus = true;
	if (events_try(&everywhere, event, 1) == EINVAL)
		return NULL;
	return error_new(
		"this kernel's IBS watches only whole CPUs; add --system-wide, which takes "
		"sudo and can still run a command, or use Linux 6.2 or later");
}

static struct error *check_has_pebs(const struct event_spec *event)
{
	if (event->precision)
		return NULL;
	return error_new("%s has addresses only through PEBS, which %s; a virtual machine needs "
			 "PEBS passed through to it, and no other profiler may hold the counter",
			 event->name,
			 event->failed_trial ? "opens here but gives no samples"
					     : "this kernel or CPU refuses");
}

struct error *events_negotiate_with_memory(struct event_list *list, const struct perf_host *host)
{
	vector_for_each(event, &list->events) {
		if (event->memory.is_ibs)
			TRY(check_ibs_follows_tasks(event, host));
	}
	TRY(events_negotiate(list, EVENT_SAMPLING, host));
	vector_for_each(event, &list->events) {
		if (event_samples_memory(event) && !event->memory.is_ibs)
			TRY(check_has_pebs(event));
	}
	return NULL;
}
