/* What the sampling events have counted, and for how long they ran. */
#include "daemon/sampling/sampler.h"
#include "lib/store/memory_labels.h"
#include "lib/tracefs/tracepoint.h"

/*
 * A task's event counts as enabled while the task runs on other CPUs too. The sideband event of the
 * same CPU shows how long it ran on this one.
 */
void sampler_add_usage(const struct sampler *sampler, const struct sampling_event *event,
		       struct event_usage *usage)
{
	/* The fine twin counts the steady one's thread as well. */
	if (event->twin == TWIN_STEADY)
		return;
	struct event_reading reading = evlist_read(sampler->source.evlist, event->fd, event->id);
	usage[event->event].count += reading.value;
	usage[event->event].time_running += reading.running;
	if (sampler->source.evlist->is_whole_cpus)
		usage[event->event].time_enabled += reading.enabled;
	else if (event->twin == TWIN_USUAL)
		usage[event->event].time_enabled += event_read(event->sideband_fd).running;
}

void sampler_read_usage(const struct sampler *sampler, struct event_usage usage[MAX_EVENTS])
{
	size_t count = sampler->events->events.count;
	memcpy(usage, sampler->usage, count * sizeof(*usage));
	vector_for_each(event, &sampler->opened)
		sampler_add_usage(sampler, event, usage);
	for (size_t i = 0; sampler->source.is_paused && i < count; i++)
		usage[i].time_enabled = sampler->usage_at_pause[i].time_enabled;
}

/*
 * The scheduler books all of a process that met no tick as user time (cputime_adjust). A timer runs
 * on in the kernel, so what its samples lack for no other reason corrects that, by up to a tick
 * each.
 */
static uint64_t unseen_kernel_time(const struct event_spec *spec, const struct event_usage *usage,
				   double kernel_share)
{
	if (spec->kernel || !(event_is_clock(spec) || event_is_hardware(spec)))
		return 0;
	uint64_t booked = (uint64_t)(kernel_share * (double)usage->time_enabled);
	uint64_t explained = usage->sampled + usage->unsampled_bound + booked;
	if (!event_is_clock(spec) || explained >= usage->count)
		return booked;
	uint64_t rest = usage->count - explained, most = usage->ended_processes * LONGEST_TICK;
	return booked + (rest < most ? rest : most);
}

/* A software event is off whenever its group is. */
static bool takes_turns(const struct event_list *list, const struct event_spec *spec)
{
	vector_for_each(other, &list->events) {
		if (spec->group && other->group == spec->group && event_is_hardware(other))
			return true;
	}
	return event_is_hardware(spec);
}

struct event sampler_event_row(const struct sampler *sampler, uint32_t index,
			       const struct event_usage *usage)
{
	const struct event_spec *spec = sampler_spec(sampler, index);
	const struct target_options *target = sampler->target->options;
	struct perf_event_attr attr = event_attr(spec);
	/* A whole CPU's clock runs on through idle time, which its timer does not always sample. */
	bool has_count = !spec->is_off_cpu &&
			 !(event_is_clock(spec) && target->system_wide && !target->cgroup);
	/* The other task's copy of such a hit is counted, but not sampled while that task is off.
	 */
	has_count &= target_is_whole_cpus(target) || !tracepoint_hits_two_tasks(spec->name);
	return (struct event){
		.requested = spec->text,
		.name = spec->name,
		.description = spec->description,
		.stands_for = spec->stands_for,
		.unit_mask = spec->unit_mask,
		.mask_name = spec->filter ? spec->filter : spec->mask_name,
		.weight_field = spec->memory.weighs_latency
					? LATENCY_WEIGHT
					: field_plan_weight_name(sampler->fields, index),
		.is_off_cpu = spec->is_off_cpu,
		.period = attr.freq || spec->is_off_cpu ? 0 : attr.sample_period,
		.frequency = spec->frequency,
		.kernel = spec->kernel,
		.user = spec->user,
		.is_clock = event_is_clock(spec),
		.precision = usage->precision,
		.type = spec->code.type,
		.config = spec->code.config,
		.group = spec->group,
		.scale = spec->scale,
		.unit = spec->unit,
		.absent_on = spec->absent_on,
		.branch_kinds = sampler->stacks.method == STACKS_LBR ? NULL : spec->branch_names,
		.time_enabled = usage->time_enabled,
		/* Only hardware events take turns; other gaps come of reading them in turn. */
		.time_running = takes_turns(sampler->events, spec) &&
						usage->time_running < usage->time_enabled
					? usage->time_running
					: usage->time_enabled,
		/* A PMU that cannot exclude a mode counts it, though we drop its samples. */
		.counted = has_count && !spec->filters_modes ? usage->count : 0,
		.sampled = has_count && !spec->filters_modes ? usage->sampled : 0,
		.unseen_kernel_time = unseen_kernel_time(spec, usage, sampler->kernel_share),
		.kernel_refused = spec->kernel_refused,
		.is_auxiliary = spec->is_auxiliary,
	};
}

/* The scheduler splits CPU time by its ticks, so this is an estimate. */
static double kernel_share(struct cpu_times before, struct cpu_times now)
{
	if (now.user < before.user || now.kernel <= before.kernel)
		return 0;
	uint64_t kernel = now.kernel - before.kernel;
	return (double)kernel / (double)(kernel + now.user - before.user);
}

struct error *sampler_count(struct event_source *source, event_rows *events)
{
	struct sampler *sampler = (struct sampler *)source;
	if (!source->evlist->is_whole_cpus) {
		struct cpu_times times = target_cpu_times(sampler->target);
		sampler->kernel_share = kernel_share(sampler->cpu_times, times);
		sampler->cpu_times = times;
	}
	if (!source->evlist->started)
		return NULL;
	struct event_usage usage[MAX_EVENTS];
	sampler_read_usage(sampler, usage);
	for (uint32_t i = 0; i < sampler->events->events.count; i++) {
		const struct event_usage *now = &usage[i], *before = &sampler->reported[i];
		struct event_usage since = {now->time_enabled - before->time_enabled,
					    now->time_running - before->time_running,
					    now->count - before->count,
					    now->sampled - before->sampled,
					    now->precision,
					    now->unsampled_bound - before->unsampled_bound,
					    now->ended_processes - before->ended_processes};
		TRY(vector_push(events, sampler_event_row(sampler, i, &since)));
		sampler->reported[i] = *now;
	}
	return NULL;
}
