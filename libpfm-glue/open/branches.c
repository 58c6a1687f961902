#include "libpfm-glue/open/branches.h"

#include "libpfm-glue/branch_kinds.h"
#include "libpfm-glue/open/host.h"

#define BRANCH_HARDWARE                                                                            \
	"branch records take Intel's LBR, AMD's BRS (Zen 3 EPYC, Linux 5.19 with "                 \
	"CONFIG_PERF_EVENTS_AMD_BRS) or LbrExtV2 (Zen 4, Linux 6.1), or Arm's BRBE (Linux 6.17), " \
	"which most virtual machines hide"
#define STACK_HARDWARE                                                                             \
	"--callgraph=lbr takes the LBR of an Intel CPU from Haswell on, which most virtual "       \
	"machines hide; -g works on any machine"

/* AMD_FAM19H_BRS_EVENT, with a prime period that gives a busy CPU some 500 samples a second. */
enum {
	BRS_EVENT = 0xc4,
	BRS_PERIOD = 1000003
};

static const char *hardware_for(const struct branch_request *request)
{
	return request->is_for_stacks ? STACK_HARDWARE : BRANCH_HARDWARE;
}

/* IBS has no branch records, and before Haswell PEBS needs the LBR itself (precise_br_compat). */
static int try_lowering_precision(const struct perf_host *host, struct event_spec *event)
{
	int cause = events_try(host, event, 1);
	while (is_unsupported(cause) && event->precision) {
		event->precision--;
		event->filters_modes &= event->precision > 0;
		cause = events_try(host, event, 1);
	}
	return cause;
}

/* amd_brs_hw_config takes only this event, with a fixed period and no filter. */
static struct event_spec brs_event(const struct event_spec *model)
{
	return (struct event_spec){.text = "RETIRED_TAKEN_BRANCH_INSTRUCTIONS",
				   .name = "RETIRED_TAKEN_BRANCH_INSTRUCTIONS",
				   .description = "Taken branches",
				   .code = {.type = PERF_TYPE_RAW, .config = BRS_EVENT},
				   .period = BRS_PERIOD,
				   .kernel = model->kernel,
				   .user = model->user,
				   .kernel_refused = model->kernel_refused,
				   .branch_kinds = model->branch_kinds};
}

static bool opens_with_any(const struct perf_host *host, struct event_spec event)
{
	event.branch_kinds = PERF_SAMPLE_BRANCH_ANY;
	return !events_try(host, &event, 1);
}

static struct error *explain(struct event_list *list, const struct event_spec *event,
			     const struct branch_request *request, const struct perf_host *host)
{
	if (request->is_for_stacks)
		return error_new("this CPU keeps no call stack for %s: " STACK_HARDWARE,
				 event->name);
	const char *kinds;
	TRY(branch_kinds_name(request->kinds, &list->strings, &kinds));
	if (opens_with_any(host, *event))
		return error_new("this CPU records branches, but not by the kinds '%s'; write "
				 "--branches alone, or other kinds",
				 kinds);
	if (opens_with_any(host, brs_event(event)))
		return error_new(
			"AMD's BRS records only all kinds of branch, and only with its own "
			"event; write --branches alone, with no -e or with -e rc4:%d",
			BRS_PERIOD);
	return error_new("this CPU records no branches with %s: " BRANCH_HARDWARE, event->name);
}

static struct error *add_to_event(struct event_list *list, struct event_spec *event,
				  const struct branch_request *request,
				  const struct perf_host *host)
{
	int precision = event->precision;
	event->branch_kinds = request->kinds;
	int cause = try_lowering_precision(host, event);
	struct event_spec brs = brs_event(event);
	if (cause == EINVAL && request->may_change_event && !events_try(host, &brs, 1)) {
		*event = brs;
		return event_list_note(list,
				       "AMD's BRS records branches only with its own event, so a "
				       "sample is taken every %d taken branches, and not by cycles",
				       BRS_PERIOD);
	}
	if (is_unsupported(cause))
		return as_unsupported(explain(list, event, request, host));
	if (cause == EACCES || cause == EPERM)
		return error_new(
			"branches in the kernel take sudo or kernel.perf_event_paranoid=1; "
			"for the others, write --branches=u");
	if (cause)
		return explain_open_failure(
			cause,
			&(struct open_attempt){.event = event, .whole_cpus = host->whole_cpus});
	if (event->precision == precision)
		return NULL;
	return event_list_note(list, "with branch records, %s has precision %d here, not %d",
			       event->name, event->precision, precision);
}

static struct error *refuse_event(const struct event_spec *event,
				  const struct branch_request *request,
				  const struct perf_host *host)
{
	if (!host->pmus->core_count)
		return error_new("this machine has no hardware counters: %s",
				 hardware_for(request));
	if (event->stands_for)
		return error_new("this machine's counters cannot sample %s: %s", event->stands_for,
				 hardware_for(request));
	struct event_spec brs = brs_event(event), cycles = brs;
	cycles.code =
		(struct event_code){.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES};
	bool needs_brs = !request->is_for_stacks && !opens_with_any(host, cycles) &&
			 opens_with_any(host, brs);
	struct path remedy =
		needs_brs ? path_format("add -e rc4:%d, the event of AMD's BRS", BRS_PERIOD)
			  : path_format("%s", request->is_for_stacks ? "use -g" : "add -e cycles");
	return error_new("%s comes only with %s, and %s is none; %s",
			 request->is_for_stacks ? "the LBR's call stack" : "a branch record",
			 event_is_hardware(event) || event->memory.is_ibs
				 ? "an event of the core's own counters"
				 : "a hardware event",
			 event->text, remedy.text);
}

struct error *events_add_branches(struct event_list *list, const struct branch_request *request,
				  const struct perf_host *host)
{
	if (!request->kinds)
		return NULL;
	bool has_any = false;
	vector_for_each(event, &list->events) {
		/* The split's hidden events would only use up the limit on edges. */
		if (event->is_only_read || (event->is_auxiliary && !request->is_for_stacks))
			continue;
		struct perf_host in_group = host_with_leader(host, list, event);
		if (event_is_hardware(event) && event_is_of_core(host->pmus, event))
			TRY(add_to_event(list, event, request, &in_group));
		else if (request->is_for_stacks)
			return as_unsupported(refuse_event(event, request, host));
		TRY(branch_kinds_name(event->branch_kinds, &list->strings, &event->branch_names));
		has_any |= event->branch_kinds != 0;
	}
	return has_any ? NULL : as_unsupported(refuse_event(list->events.items, request, host));
}
