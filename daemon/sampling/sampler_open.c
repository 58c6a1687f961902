/* Opens the sampling events of one thread or CPU, with their twins for short tasks (pacer.h). */
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "daemon/sampling/memory_options.h"
#include "daemon/sampling/sampler.h"
#include "lib/base/machine.h"

struct twin_opening {
	struct sampler *sampler;
	const struct opening *opening;
	enum twin twin;
};

/* What decode_sample.c needs for a sample that skids. */
static void allow_for_skid(const struct event_spec *event, struct perf_event_attr *attr)
{
	/* Only the chain starts at the interrupt's own address. IBS has a type of its own. */
	if (attr->precise_ip || attr->type >= PERF_TYPE_MAX)
		attr->exclude_callchain_user = 0;
	const struct unwind_arch *arch = native_unwind_arch(false);
	if (arch && !event->kernel && !(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = UINT64_C(1) << arch->perf_numbers[UNWIND_IP];
	}
}

static bool takes_context(const struct sampler *sampler, const struct event_spec *event)
{
	return sampler->markers.functions.count && !event->is_off_cpu;
}

static bool takes_fields(const struct sampler *sampler, const struct event_spec *event)
{
	return event->tracepoint &&
	       field_plan_of(sampler->fields, (size_t)(event - sampler->events->events.items));
}

static void ask_for_labels(const struct sampler *sampler, const struct event_spec *event,
			   struct perf_event_attr *attr)
{
	if (takes_fields(sampler, event))
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (takes_context(sampler, event) && event->kernel && !sampler->stacks.method) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_user = 1;
	}
}

/* Before the event has a ring, so that no unfiltered sample is kept. Closes it on failure. */
static struct error *set_filter(const struct event_spec *event, int fd)
{
	if (!event->filter || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return NULL;
	struct error *error =
		error_os(errno, "cannot set the filter '%s' on %s", event->filter, event->name);
	close(fd);
	return error;
}

static void prepare_attr(void *context, const struct event_spec *event,
			 struct perf_event_attr *attr)
{
	const struct twin_opening *wanted = context;
	const struct sampler *sampler = wanted->sampler;
	const struct evlist *evlist = sampler->source.evlist;
	add_common_attributes(attr);
	memory_prepare_attr(event, attr);
	stack_options_apply(&sampler->stacks, attr);
	if (event_is_hardware(event))
		allow_for_skid(event, attr);
	ask_for_labels(sampler, event, attr);
	if (event->reads_group) {
		attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_STREAM_ID;
		attr->read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	}
	/*
	 * With a fixed period, asking for it makes a software event sample every hit once. That is
	 * right for a tracepoint that adds more than 1, which is otherwise sampled for each unit.
	 */
	if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	/* There, the idle task looks like any task that the namespace hides. */
	if (evlist->is_whole_cpus && attr->type == PERF_TYPE_SOFTWARE &&
	    !in_initial_pid_namespace())
		attr->exclude_idle = 1;
	evlist_prepare_attr(evlist, attr);
	if (sampler->source.is_paused || wanted->twin != TWIN_USUAL) {
		attr->disabled = 1;
		attr->enable_on_exec = 0;
	}
	if (wanted->twin == TWIN_STEADY)
		attr->inherit = 0;
	if (wanted->twin == TWIN_FINE) {
		attr->freq = 0;
		attr->sample_period = pacer_first_period(event);
		attr->sample_stack_user = pacer_stack_size(sampler);
		attr->sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_STREAM_ID;
	}
}

static struct error *keep_event(void *context, uint32_t index, const struct perf_event_attr *attr,
				int fd)
{
	const struct twin_opening *wanted = context;
	const struct opening *opening = wanted->opening;
	struct sampler *sampler = wanted->sampler;
	if (index == AUXILIARY_EVENT)
		return evlist_add(sampler->source.evlist, fd, opening->perf_target.cpu,
				  (struct stream){.sample_type = attr->sample_type}, NULL);
	struct event_usage *usage = &sampler->usage[index];
	if ((int)attr->precise_ip < usage->precision)
		usage->precision = attr->precise_ip;
	const struct event_spec *spec = sampler_spec(sampler, index);
	TRY(set_filter(spec, fd));
	struct stream stream = {
		.sample_type = attr->sample_type,
		.branch_type = attr->branch_sample_type,
		.user_registers = attr->sample_regs_user,
		.makes = RECORD_SAMPLE,
		.access_kind = access_kind_of(attr),
		.read_format = attr->read_format,
		.reads_group = spec->reads_group,
		.is_inherited = attr->inherit,
		.period = spec->reads_group && !attr->freq ? attr->sample_period : 0,
		.is_timer = event_is_clock(spec),
		.outruns_limit = spec->outruns_limit,
		.is_precise = attr->precise_ip != 0,
		.lacks_kernel = event_is_hardware(spec) && !spec->kernel,
		.lacks_user = event_is_hardware(spec) && !spec->user,
		.filters_modes = spec->filters_modes,
		.keeps_fields = takes_fields(sampler, spec),
		.markers = takes_context(sampler, spec) ? &sampler->markers : NULL,
		.drops_chain = !sampler->stacks.method,
		.is_off_cpu = spec->is_off_cpu,
		.keeps_only_inherited = wanted->twin == TWIN_FINE && opening->origin,
		.event = wanted->twin == TWIN_USUAL ? index : FINE_EVENT + index,
		.origin = opening->origin};
	struct sampling_event event = {.fd = fd,
				       .cpu = opening->perf_target.cpu,
				       .event = index,
				       .origin = opening->origin,
				       .twin = wanted->twin,
				       .sideband_fd = opening->sideband_fd,
				       .sideband_id = opening->sideband_id,
				       .period = attr->sample_period};
	TRY(evlist_add(sampler->source.evlist, fd, event.cpu, stream, &event.id));
	TRY(vector_push(&sampler->opened, event));
	return wanted->twin == TWIN_FINE ? pacer_init(sampler) : NULL;
}

static struct error *open_twin(struct sampler *sampler, const struct opening *opening,
			       enum twin twin)
{
	const int_list *chosen = &sampler->target->options->cpus;
	struct perf_target where = opening->perf_target;
	if (chosen->count && !int_list_contains(chosen, where.cpu))
		return NULL;
	where.paced_only = twin != TWIN_USUAL;
	struct event_set_request request = {sampler->events, sampler->pmus, prepare_attr,
					    keep_event,
					    &(struct twin_opening){sampler, opening, twin}};
	return event_set_open(&request, &where);
}

/* The twins are left out where their descriptors could make the recording fail. */
static bool can_pace(const struct sampler *sampler, size_t threads, size_t copies)
{
	bool has_paced = false;
	vector_for_each(event, &sampler->events->events)
		has_paced |= event_is_paced(event);
	struct rlimit limit;
	return has_paced && !getrlimit(RLIMIT_NOFILE, &limit) &&
	       limit.rlim_cur >= copies * evlist_descriptors_for(sampler->source.evlist, threads);
}

struct error *sampler_open(struct event_source *source, const struct opening *opening)
{
	struct sampler *sampler = (struct sampler *)source;
	/* First, as a task that inherited only the usual events would fall silent at a switch. */
	if (opening->origin && can_pace(sampler, opening->threads, 3)) {
		TRY(open_twin(sampler, opening, TWIN_STEADY));
		TRY(open_twin(sampler, opening, TWIN_FINE));
	}
	if (sampler->pacer.events.count)
		TRY(task_alarm_add(&sampler->alarm, opening->perf_target.pid,
				   opening->perf_target.cpu));
	TRY(sched_events_open(&sampler->sched, source->evlist, &opening->perf_target));
	return open_twin(sampler, opening, TWIN_USUAL);
}

/*
 * At a context switch, perf_event_context_sched_out may swap the events of a parent and its child.
 * Once the child has exited with the parent's, their period can no longer be set (TASK_TOMBSTONE).
 * An event that is not inherited makes the two sets differ, which prevents the swap. For a running
 * thread the steady twin does that.
 */
static struct error *open_holder(struct sampler *sampler, int pid)
{
	const struct evlist *evlist = sampler->source.evlist;
	struct perf_event_attr attr = idle_event_attr();
	attr.disabled = 1;
	sampler->holder_pin = perf_open(&attr, pid, -1, -1, 0);
	struct opening opening = {.perf_target.pid = pid, .sideband_fd = -1};
	opening.perf_target.attempt.descriptors_needed = evlist_descriptors_for(evlist, 1);
	vector_for_each(cpu, &evlist->cpus) {
		opening.perf_target.cpu = *cpu;
		TRY(open_twin(sampler, &opening, TWIN_FINE));
	}
	return NULL;
}

/*
 * The swap makes context switches cheap, so it is not prevented for the command itself. The command
 * inherits the fine events from a process that only holds them.
 */
struct error *sampler_prepare_command(struct event_source *source, struct command *command)
{
	struct sampler *sampler = (struct sampler *)source;
	if (!can_pace(sampler, 1, 2))
		return NULL;
	TRY(open_holder(sampler, command->pid));
	return command_fork_again(command);
}
