#include "libpfm-glue/event.h"

#include <stdarg.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

void event_list_deinit(struct event_list *list)
{
	pool_deinit(&list->strings);
	vector_free(&list->events);
	vector_free(&list->notes);
}

struct error *event_list_add_default(struct event_list *list)
{
	TRY(event_list_parse(list, "cycles", EVENT_SAMPLING));
	/* Under OProfile's name, which saved profile specifications use. */
	struct event_spec *event = &list->events.items[list->events.count - 1];
#if defined(__aarch64__) || defined(__arm__)
	event->text = event->name = "CPU_CYCLES";
#else
	event->text = event->name = "CPU_CLK_UNHALTED";
#endif
	return NULL;
}

struct error *event_list_add_off_cpu(struct event_list *list)
{
	bool has_clock = false;
	vector_for_each(event, &list->events)
		has_clock |= event_is_clock(event);
	if (!has_clock)
		TRY(event_list_parse(list, "cpu-clock", EVENT_SAMPLING));
	if (list->written == MAX_WRITTEN_EVENTS || list->events.count == MAX_EVENTS)
		return error_new("--off-cpu needs one of the %zu events for itself",
				 list->events.count);
	struct event_spec waits = {
		.text = "--off-cpu",
		.name = "off-cpu",
		.description = "Nanoseconds that a thread was not running",
		.code = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES},
		.is_off_cpu = true,
		.period = 1,
		.kernel = true,
		.user = true,
	};
	return vector_push(&list->events, waits);
}

/*
 * A thread can fault half a million times a second, and no ring holds that many stacks. A frequency
 * would do worse than a count, as perf_adjust_period lags behind each burst and skews the weights.
 */
struct error *event_list_limit_faults(struct event_list *list)
{
	vector_for_each(event, &list->events) {
		bool is_faults = event->code.type == PERF_TYPE_SOFTWARE &&
				 (event->code.config == PERF_COUNT_SW_PAGE_FAULTS ||
				  event->code.config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
		if (!is_faults || event->period || event->frequency || event->is_only_read)
			continue;
		event->period = FAULTS_PER_STACK;
		TRY(event_list_note(list, "with stacks, 1 in %d %s is sampled; %s:1 takes each one",
				    FAULTS_PER_STACK, event->name, event->name));
	}
	return NULL;
}

/*
 * These tracepoints add nanoseconds to their count, not 1 (__perf_count in trace/events/sched.h).
 * At a frequency the kernel samples one hit many times over, each with the whole period.
 */
static struct error *sample_each_weighted_hit(struct event_list *list, struct event_spec *event)
{
	if (!event->frequency || event->code.type != PERF_TYPE_TRACEPOINT ||
	    !starts_with(event->name, "sched:sched_stat_"))
		return NULL;
	event->frequency = 0;
	event->period = 1;
	return event_list_note(list,
			       "%s counts nanoseconds, which the kernel cannot sample at a "
			       "frequency, so each hit is a sample that weighs its time",
			       event->name);
}

struct error *event_list_set_rates(struct event_list *list, uint64_t frequency)
{
	bool used = false;
	vector_for_each(event, &list->events) {
		if (event->period || event->frequency || event->is_only_read)
			continue;
		used = true;
		event->has_default_rate = !frequency;
		if (frequency)
			event->frequency = frequency;
		else if (event_is_hardware(event) || event_is_clock(event))
			event->frequency = DEFAULT_FREQUENCY;
		else
			event->period = 1;
	}
	vector_for_each(event, &list->events)
		TRY(sample_each_weighted_hit(list, event));
	if (frequency && !used)
		return error_new(
			"--frequency has nothing to set, as every event has its own count; "
			"leave out one or the other");
	return NULL;
}

struct error *event_list_note(struct event_list *list, const char *format, ...)
{
	char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	TRY_ALLOC(length >= 0);
	const char *note = pool_intern(&list->strings, text);
	free(text);
	TRY_ALLOC(note);
	vector_for_each(known, &list->notes) {
		if (*known == note)
			return NULL;
	}
	return vector_push(&list->notes, note);
}

bool event_is_hardware(const struct event_spec *event)
{
	return event_type_is_hardware(event->code.type);
}

bool event_is_clock(const struct event_spec *event)
{
	return event->code.type == PERF_TYPE_SOFTWARE &&
	       (event->code.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->code.config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_samples_memory(const struct event_spec *event)
{
	return event->memory.loads || event->memory.stores;
}

/* A group's members can only be switched together with its leader. */
bool event_is_paced(const struct event_spec *event)
{
	/* Branch records have no weight, so a changing rate would skew their counts. */
	bool counts_branches =
		event->branch_kinds && !(event->branch_kinds & PERF_SAMPLE_BRANCH_CALL_STACK);
	return event->has_default_rate && !event->group && !counts_branches &&
	       (event_is_clock(event) || event_is_hardware(event));
}

bool event_happens_only_in_kernel(const struct event_spec *event)
{
	const struct event_code *code = &event->code;
	return code->type == PERF_TYPE_TRACEPOINT ||
	       (code->type == PERF_TYPE_SOFTWARE &&
		(code->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 code->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

void event_code_apply(const struct event_code *code, struct perf_event_attr *attr)
{
	attr->type = code->type;
	attr->bp_type = code->breakpoint_type;
	attr->config = code->config;
	attr->config1 = code->config1;
	attr->config2 = code->config2;
}

void event_add_core_code(struct event_spec *event, uint32_t pmu_type, struct event_code code)
{
	for (size_t i = 0; i < event->core_code_count; i++) {
		if (event->core_codes[i].pmu_type == pmu_type)
			return;
	}
	if (event->core_code_count < MAX_CORE_KINDS)
		event->core_codes[event->core_code_count++] = (struct core_code){pmu_type, code};
}

struct perf_event_attr event_attr(const struct event_spec *event)
{
	bool excludes = !event->filters_modes;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_period = event->period,
		.sample_type = event->branch_kinds ? PERF_SAMPLE_BRANCH_STACK : 0,
		.branch_sample_type = event->branch_kinds,
		.exclude_kernel = excludes && !event->kernel,
		.exclude_user = excludes && !event->user,
		.exclude_hv = excludes && (!event->kernel || !event->user),
		.exclude_guest = event->exclude_guest,
		.exclude_host = event->exclude_host,
		.precise_ip = event->precision > 0 ? (unsigned)event->precision & 3 : 0,
	};
	event_code_apply(&event->code, &attr);
	/*
	 * perf_swevent_init_hrtimer would turn a timer's frequency into a fixed period anyway, and
	 * each sample would then carry that period.
	 */
	if (event->frequency && event_is_clock(event)) {
		attr.sample_period = SECOND / event->frequency;
	} else if (event->frequency) {
		attr.freq = 1;
		attr.sample_freq = event->frequency;
	}
	return attr;
}
