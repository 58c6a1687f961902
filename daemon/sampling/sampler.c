#include "daemon/sampling/sampler.h"

#include <sys/ioctl.h>

#include "daemon/sampling/blocked_threads.h"
#include "daemon/sampling/memory_options.h"

static bool has_twin(const struct sampler *sampler, const struct sampling_event *event)
{
	return sampler->pacer.events.count && event_is_paced(sampler_spec(sampler, event->event));
}

static bool is_inactive(const struct sampler *sampler, const struct sampling_event *event)
{
	return has_twin(sampler, event) && (event->twin != TWIN_USUAL) != sampler->pacer.is_fine;
}

static void set_enabled(const struct sampling_event *event, bool is_enabled)
{
	ioctl(event->fd, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void sampler_switch_twins(const struct sampler *sampler, bool enables)
{
	vector_for_each(event, &sampler->opened) {
		if (has_twin(sampler, event) && is_inactive(sampler, event) != enables)
			set_enabled(event, enables);
	}
}

/* The events of running processes have been counting since they were opened. */
static void start(struct event_source *source)
{
	struct sampler *sampler = (struct sampler *)source;
	if (!source->evlist->processes.count)
		return;
	struct event_usage before[MAX_EVENTS];
	sampler_read_usage(sampler, before);
	for (size_t i = 0; i < sampler->events->events.count; i++)
		sampler->usage[i].count -= before[i].count;
}

static void add_unsampled_periods(struct sampler *sampler, uint64_t periods, bool ends_process)
{
	vector_for_each(event, &sampler->events->events) {
		struct event_usage *usage = &sampler->usage[event - sampler->events->events.items];
		usage->ended_processes += ends_process;
		if (event_is_clock(event))
			usage->unsampled_bound +=
				periods * pacer_timer_period(&sampler->pacer, event);
	}
}

static bool accept_record(struct event_source *source, struct record *record)
{
	struct sampler *sampler = (struct sampler *)source;
	if (!pacer_weigh(sampler, record))
		return false;
	if (record->type == RECORD_SAMPLE)
		sampler->usage[record->event].sampled += record->sample.period;
	else if (record->type == RECORD_EXIT)
		add_unsampled_periods(sampler, 1, record->pid == record->tid);
	else if (record->type == RECORD_LOSS && record->loss.cause == LOSS_OVERFLOW)
		add_unsampled_periods(sampler, record->loss.count, false);
	return record->type != RECORD_SAMPLE ||
	       memory_wants_sample(sampler_spec(sampler, record->event), record);
}

static struct error *before_drain(struct event_source *source, bool is_last)
{
	struct sampler *sampler = (struct sampler *)source;
	return event_watch_look(&sampler->watch, sampler, is_last);
}

static struct error *after_drain(struct event_source *source, struct record_batch *records,
				 bool is_last)
{
	struct sampler *sampler = (struct sampler *)source;
	if (!is_last)
		TRY(pacer_pass(sampler));
	task_alarm_reset(&sampler->alarm);
	source->wants_quick_pass =
		sampler->pacer.is_fine || (sampler->alarm.is_incomplete && !source->is_paused);
	source->alarm = source->is_paused ? NULL : &sampler->alarm.rings;
	source->alarm_time = pacer_next_turn(&sampler->pacer);
	return event_watch_judge(&sampler->watch, sampler, is_last, records);
}

static void set_paused(struct event_source *source, bool is_paused)
{
	struct sampler *sampler = (struct sampler *)source;
	struct event_usage now[MAX_EVENTS];
	source->is_paused = false;
	sampler_read_usage(sampler, now);
	/* A task's time enabled comes from its sideband event, which runs on during a pause. */
	for (size_t i = 0; i < sampler->events->events.count; i++) {
		if (is_paused)
			sampler->usage_at_pause[i] = now[i];
		else
			sampler->usage[i].time_enabled -=
				now[i].time_enabled - sampler->usage_at_pause[i].time_enabled;
	}
	source->is_paused = is_paused;
	/* Twice, for a task that inherited its events just as they were switched. */
	for (int pass = 0; pass < 2; pass++) {
		vector_for_each(event, &sampler->opened) {
			if (!is_inactive(sampler, event))
				set_enabled(event, !is_paused);
		}
	}
}

static void close_cpu(struct event_source *source, int cpu)
{
	struct sampler *sampler = (struct sampler *)source;
	for (size_t i = sampler->opened.count; i--;) {
		if (sampler->opened.items[i].cpu != cpu)
			continue;
		sampler_add_usage(sampler, &sampler->opened.items[i], sampler->usage);
		vector_remove_unordered(&sampler->opened, i);
	}
}

static struct error *describe(struct event_source *source, struct run_description *description)
{
	const struct sampler *sampler = (struct sampler *)source;
	description->run.origin = ORIGIN_OPERF;
	description->run.topdown = sampler->events->topdown;
	description->run.metrics = sampler->events->metrics;
	for (uint32_t i = 0; i < sampler->events->events.count; i++) {
		struct event_usage unused = {.precision = sampler->usage[i].precision};
		TRY(vector_push(&description->events, sampler_event_row(sampler, i, &unused)));
	}
	vector_for_each(note, &sampler->events->notes)
		TRY(run_description_add_note(description, *note, false));
	if (!sampler->sched.is_wanted || sampler->sched.is_available)
		return NULL;
	return run_description_add_note(description, NO_SCHED_EVENTS_NOTE, false);
}

static const struct event_source_ops sampler_ops = {
	.open = sampler_open,
	.describe = describe,
	.after_drain = after_drain,
	.prepare_command = sampler_prepare_command,
	.after_scan = blocked_threads_add,
	.start = start,
	.before_drain = before_drain,
	.accept = accept_record,
	.set_paused = set_paused,
	.close_cpu = close_cpu,
	.count = sampler_count,
};

void sampler_init(struct sampler *sampler, const struct event_list *events,
		  const struct pmu_list *pmus, const struct target *target,
		  const struct stack_options *stacks)
{
	*sampler = (struct sampler){
		.source = {&sampler_ops, .events_per_target = events->events.count},
		.events = events,
		.pmus = pmus,
		.target = target,
		.stacks = *stacks,
		.holder_pin = -1};
	vector_for_each(event, &events->events) {
		sampler->source.uses_kernel |= event->kernel;
		sampler->source.wants_data_maps |= event_has_data_addresses(event);
		sampler->source.events_per_target += event->memory.leader.config != 0;
		sampler->source.wants_resumes |= event->is_off_cpu;
		sampler->usage[event - events->events.items].precision = event->precision;
	}
	if (!sampler->source.wants_resumes)
		return;
	sched_events_init(&sampler->sched);
	sampler->source.events_per_target += sampler->sched.is_available ? SCHED_EVENTS : 0;
	/* Without the tracepoints, PERF_RECORD_SWITCH still says whether a thread was preempted. */
	sampler->source.wants_suspends = !sampler->sched.is_available;
}

void sampler_deinit(struct sampler *sampler)
{
	if (!sampler->source.ops)
		return;
	close_fd(&sampler->holder_pin);
	sched_events_deinit(&sampler->sched);
	kallsyms_deinit(&sampler->kallsyms);
	task_alarm_deinit(&sampler->alarm);
	context_markers_deinit(&sampler->markers);
	vector_free(&sampler->opened);
	vector_free(&sampler->pacer.events);
	event_watch_deinit(&sampler->watch);
}
