/* Makes each event one that works here, and says what had to change. */
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/machine.h"
#include "libpfm-glue/names.h"
#include "libpfm-glue/open/host.h"

/* For a machine that does not tell its speed. */
enum {
	ASSUMED_MHZ = 2000
};

static void replace_by(struct event_list *list, struct event_spec *event, const char *generic)
{
	event->stands_for = event->stands_for ? event->stands_for : event->name;
	generic_find(&list->strings, generic, event);
	event->unit_mask = 0;
	event->mask_name = NULL;
	event->absent_kinds = 0;
}

static struct error *use_timer(struct event_list *list, struct event_spec *event,
			       enum event_use use, const struct perf_host *host, const char *why)
{
	if (event->is_in_metric)
		return error_new("a metric needs %s, and %s", event->name, why);
	replace_by(list, event, "cpu-clock");
	if (use == EVENT_COUNTING)
		return event_list_note(list, "%s, so cpu-clock (nanoseconds) stands in for %s", why,
				       event->stands_for);
	if (!event->period)
		return event_list_note(list, "%s, so the cpu-clock timer stands in for %s", why,
				       event->stands_for);
	uint64_t cycles = event->period;
	double mhz = host->mhz > 0 ? host->mhz : ASSUMED_MHZ;
	double nanoseconds = (double)cycles * 1000 / mhz;
	event->period = nanoseconds < MIN_CLOCK_PERIOD ? MIN_CLOCK_PERIOD
			: nanoseconds > 1e18           ? (uint64_t)1e18
						       : (uint64_t)nanoseconds;
	return event_list_note(list,
			       "%s, so the cpu-clock timer stands in for %s: every %" PRIu64
			       " ns%s for %" PRIu64 " cycles at %s%.0f MHz",
			       why, event->stands_for, event->period,
			       nanoseconds < MIN_CLOCK_PERIOD ? " (its shortest period)" : "",
			       cycles, host->mhz > 0 ? "" : "an assumed ", mhz);
}

/* Most PMU drivers take any raw code, so libpfm4's idea of the CPU is checked against its maker. */
static bool is_for_another_make(const struct event_spec *event)
{
	struct cpu_info cpu;
	if (event->code.type != PERF_TYPE_RAW || !getenv("LIBPFM_FORCE_PMU"))
		return false;
	cpu_info_read(&cpu);
	enum cpu_family family = pfm_cpu_family();
	return (family == FAMILY_AMD && !strcmp(cpu.vendor, "GenuineIntel")) ||
	       (family == FAMILY_INTEL && !strcmp(cpu.vendor, "AuthenticAMD"));
}

static struct error *find_stand_in(struct event_list *list, struct event_spec *event,
				   enum event_use use, const struct perf_host *host, int *cause)
{
	if (event->code.type != PERF_TYPE_HARDWARE) {
		replace_by(list, event, "cycles");
		*cause = event_fit(host, event);
		if (!*cause)
			return event_list_note(
				list,
				"libpfm4's code for %s does not fit this CPU, so the kernel's "
				"generic cycles stand in",
				event->stands_for);
	}
	TRY(use_timer(list, event, use, host,
		      host->pmus->core_count ? "this machine's PMU cannot count cycles for us"
					     : "this machine has no hardware counters"));
	*cause = event_fit(host, event);
	return NULL;
}

/*
 * Apple's driver has no generic cache event (m1_pmu_perf_map). Other Arm drivers give cache-misses
 * the level 1 data cache, so M1_PMU_PERFCTR_L1D_CACHE_MISS_LD is the nearest.
 */
static struct error *use_apple_cache_event(struct event_list *list, struct event_spec *event,
					   const struct perf_host *host, int *cause)
{
	bool is_apple = false;
	vector_for_each(pmu, &host->pmus->pmus)
		is_apple |= pmu->is_core && starts_with(pmu->name, "apple_");
	if (!is_apple || event->code.type != PERF_TYPE_HARDWARE ||
	    event->code.config != PERF_COUNT_HW_CACHE_MISSES)
		return NULL;
	event->code = (struct event_code){.type = PERF_TYPE_RAW, .config = 0xa3};
	event->description = "Loads that miss the level 1 data cache";
	*cause = event_fit(host, event);
	return event_list_note(
		list, "on this CPU, %s counts loads that miss the level 1 data cache", event->name);
}

/* A timer can do the work of cycles, so they are tried now; other events are watched as they run.
 */
static struct error *check_cycles(struct event_list *list, struct event_spec *event,
				  const struct perf_host *host)
{
	enum trial_result result = event_try_sampling(host, event);
	event->failed_trial = result != TRIAL_PASSED;
	if (!event->failed_trial)
		return NULL;
	return use_timer(list, event, EVENT_SAMPLING, host,
			 result == TRIAL_SILENT
				 ? "this machine's PMU counts but does not interrupt"
				 : "another user of the counters holds all that can count cycles");
}

static struct error *note_absent_kinds(struct event_list *list, struct event_spec *event,
				       const struct pmu_list *pmus)
{
	struct text kinds DEINIT(text_deinit) = {0};
	vector_for_each(pmu, &pmus->pmus) {
		if (pmu->is_core && event_is_absent(event, pmu))
			text_add_item(&kinds, ", ", pmu->name);
	}
	if (!kinds.length)
		return text_check(&kinds);
	TRY_ALLOC(event->absent_on = pool_intern(&list->strings, kinds.data));
	/* --topdown has events of its own for each kind. */
	if (event->is_in_metric && event->is_renamed && event->group)
		return NULL;
	return event_list_note(list, "%s is not counted on the %s cores", event->name,
			       event->absent_on);
}

static struct error *check_package_event(struct event_list *list, const struct event_spec *event,
					 enum event_use use, const struct perf_host *host)
{
	if (use == EVENT_SAMPLING && (!host->whole_cpus || event->pmu_family))
		return error_new(
			"%s counts for a whole package, not for a task; count it with " OCOUNT,
			event->text);
	vector_for_each(other, &list->events) {
		if (event->group && other->group == event->group &&
		    other->code.type != event->code.type)
			return error_new(
				"%s and %s are of different PMUs, so they cannot be in one "
				"group; leave out the braces",
				event->text, other->text);
	}
	return host->is_whole_machine ? NULL
				      : event_list_note(list,
							"%s counts for the whole machine, not only "
							"for the target",
							event->name);
}

/* The codes are those from INTEL_TD_METRIC_RETIRING to INTEL_TD_METRIC_MAX. */
static struct error *check_metric_has_leader(const struct event_spec *event,
					     const struct perf_host *host)
{
	const struct pmu *pmu = pmu_of_type(host->pmus, event->code.type);
	if (host->leader || !pmu || !*pmu->model ||
	    (event->code.config & ~UINT64_C(0x700)) != 0x8000)
		return NULL;
	return error_new("%s can be counted only in a group that slots leads; write '{slots,%s}'",
			 event->text, event->text);
}

static struct error *limit_frequency(struct event_list *list, struct event_spec *event,
				     const struct perf_host *host)
{
	if (event->frequency <= host->max_frequency)
		return NULL;
	TRY(event_list_note(list,
			    "sampling at %" PRIu64 " Hz, not %" PRIu64
			    ", which is the kernel's limit; "
			    "'sudo sysctl kernel.perf_event_max_sample_rate=%" PRIu64 "' raises it",
			    host->max_frequency, event->frequency, event->frequency));
	event->frequency = host->max_frequency;
	return NULL;
}

static struct error *check_timer_rate(struct event_list *list, struct event_spec *event,
				      const struct perf_host *host)
{
	if (event->frequency > SECOND / MIN_CLOCK_PERIOD) {
		event->frequency = SECOND / MIN_CLOCK_PERIOD;
		return event_list_note(list, "sampling at %" PRIu64 " Hz, the timer's limit",
				       event->frequency);
	}
	if (!event->period || SECOND / event->period <= host->max_frequency)
		return NULL;
	event->outruns_limit = true;
	return event_list_note(
		list,
		"%s asks for %" PRIu64 " samples a second, so the kernel will throttle it to "
		"%" PRIu64 "; use a larger count or raise kernel.perf_event_max_sample_rate",
		event->text, SECOND / event->period, host->max_frequency);
}

static struct error *make_it_open(struct event_list *list, struct event_spec *event,
				  enum event_use use, const struct perf_host *host)
{
	bool had_kernel = event->kernel, had_guests = !event->exclude_guest;
	int cause = event_fit(host, event);
	event->kernel_refused = had_kernel && !event->kernel;
	if (event->kernel_refused && cause != EACCES && cause != EPERM)
		TRY(event_list_note(
			list,
			"only user mode is counted, as kernel.perf_event_paranoid is %lld; for the "
			"kernel too, use sudo or run 'sudo sysctl kernel.perf_event_paranoid=1'",
			kernel_setting("perf_event_paranoid", 2)));
	if (event->is_cycles && (is_unsupported(cause) || (!cause && is_for_another_make(event))))
		TRY(find_stand_in(list, event, use, host, &cause));
	else if (cause == ENOENT)
		TRY(use_apple_cache_event(list, event, host, &cause));
	bool whole_cpus = host->whole_cpus || pmu_is_package_wide(host->pmus, event->code.type);
	if (cause)
		return explain_open_failure(
			cause, &(struct open_attempt){.event = event, .whole_cpus = whole_cpus});
	if (had_guests && event->exclude_guest && host->may_run_guests)
		return event_list_note(list, "this PMU cannot count inside virtual machines");
	return NULL;
}

static struct error *negotiate(struct event_list *list, struct event_spec *event,
			       enum event_use use, const struct perf_host *host)
{
	TRY(limit_frequency(list, event, host));
	/*
	 * Closing a tracepoint waits for RCU (perf_trace_event_unreg), so only one match of a
	 * wildcard is tried.
	 */
	if (event->from_wildcard && event > list->events.items && event[-1].from_wildcard)
		return NULL;
	if (pmu_is_package_wide(host->pmus, event->code.type))
		TRY(check_package_event(list, event, use, host));
	TRY(check_metric_has_leader(event, host));
	TRY(make_it_open(list, event, use, host));
	if (use == EVENT_SAMPLING && event->is_cycles && event_is_hardware(event) &&
	    !event->is_only_read)
		TRY(check_cycles(list, event, host));
	if (event_is_clock(event))
		TRY(check_timer_rate(list, event, host));
	if (event_is_clock(event) && use == EVENT_COUNTING && (!event->kernel || !event->user))
		TRY(event_list_note(list,
				    "%s counts all CPU time: the kernel does not split it by mode",
				    event->name));
	uint32_t all_kinds = (uint32_t)((UINT64_C(1) << host->pmus->core_count % 33) - 1);
	if (host->leader && event->absent_kinds &&
	    (host->leader->absent_kinds | event->absent_kinds) == all_kinds)
		return error_new("no kind of core counts both %s and %s, so they cannot be in one "
				 "group; leave out the braces",
				 host->leader->text, event->text);
	return note_absent_kinds(list, event, host->pmus);
}

struct error *events_negotiate(struct event_list *list, enum event_use use,
			       const struct perf_host *host)
{
	int_list wanted CLEANUP_VECTOR = {0};
	vector_for_each(event, &list->events) {
		TRY(vector_push(&wanted, use == EVENT_SAMPLING ? event->precision : 0));
		event->precision = 0;
		struct perf_host in_group = host_with_leader(host, list, event);
		TRY(negotiate(list, event, use, &in_group));
	}
	return events_settle_precision(list, wanted.items, host);
}
