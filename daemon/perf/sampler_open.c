/* Opens a sampler's events, for each of its target's threads or CPUs. */
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "daemon/perf/event_set.h"
#include "daemon/perf/sampler.h"
#include "daemon/probes/attach/attach.h"
#include "daemon/probes/attach/session.h"
#include "daemon/target/proc.h"
#include "lib/base/machine.h"
#include "lib/tracefs/format.h"

/* After this many looks, any thread that is still new has an attached thread for its parent. */
enum {
	MAX_ATTACH_PASSES = 8
};

struct opening {
	struct sampler *sampler;
	struct perf_target perf_target;
	uint32_t origin;
};

bool sampler_samples_kernel(const struct sampler *sampler)
{
	vector_for_each(event, &sampler->events->events) {
		if (event->kernel)
			return true;
	}
	return sampler->probes && probe_session_uses_kernel(sampler->probes);
}

static struct error *find_module_tracepoints(struct sampler *sampler)
{
	static const char *const names[] = {"module:module_load", "module:module_free"};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		struct module_tracepoint *found = &sampler->module_tracepoints[i];
		TRY(tracepoint_find(names[i], &found->tracepoint));
		TRY(tracepoint_field_offset(&found->tracepoint, "name", &found->name_offset));
	}
	return NULL;
}

struct error *sampler_keep(struct sampler *sampler, struct open_event event, struct stream stream)
{
	struct error *error = vector_extend_to(&sampler->reported_lost, (size_t)event.cpu + 1);
	error = error ? error : vector_push(&sampler->opened, event);
	if (error) {
		close(event.fd);
		return error;
	}
	const struct cpu_ring *ring = rings_find(&sampler->rings, event.cpu);
	if (ioctl(event.fd, PERF_EVENT_IOC_ID, &stream.key))
		return error_os(errno, "cannot identify an event");
	sampler->opened.items[sampler->opened.count - 1].id = stream.key;
	struct stream *entry = table_upsert(&sampler->decoder.streams, &stream.key, NULL);
	TRY_ALLOC(entry);
	*entry = stream;
	if (ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_os(errno, "cannot connect an event to the buffer of CPU %d",
				event.cpu);
	return NULL;
}

void sampler_set_lifetime(const struct sampler *sampler, struct perf_event_attr *attr)
{
	const struct target_options *options = sampler->target->options;
	if (sampler->kernel_has.lost_counts)
		attr->read_format |= FORMAT_LOST;
	if (target_is_whole_cpus(options))
		return;
	attr->inherit = 1;
	attr->disabled = attr->enable_on_exec = options->argv != NULL;
}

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

static void prepare_sampling(void *context, const struct event_spec *event,
			     struct perf_event_attr *attr)
{
	const struct sampler *sampler = ((struct opening *)context)->sampler;
	add_common_attributes(attr);
	stack_options_apply(&sampler->stacks, attr);
	if (event_is_hardware(event))
		allow_for_skid(event, attr);
	/*
	 * With a fixed period, asking for it makes a software event sample every hit once. That is
	 * right for a tracepoint that adds more than 1, which is otherwise sampled for each unit.
	 */
	if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (sampler->kernel_has.cgroups)
		attr->sample_type |= PERF_SAMPLE_CGROUP;
	bool whole_cpus = target_is_whole_cpus(sampler->target->options);
	attr->disabled = whole_cpus && !sampler->started;
	/* There, the idle task looks like any task that the namespace hides. */
	if (whole_cpus && attr->type == PERF_TYPE_SOFTWARE && !in_initial_pid_namespace())
		attr->exclude_idle = 1;
	sampler_set_lifetime(sampler, attr);
	if (sampler->is_paused) {
		attr->disabled = 1;
		attr->enable_on_exec = 0;
	}
	if (((struct opening *)context)->perf_target.paced_only) {
		attr->disabled = 1;
		attr->freq = attr->enable_on_exec = 0;
		attr->sample_period = OPENING_PERIOD;
		attr->sample_stack_user = pacer_stack_size(sampler);
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	}
}

static struct error *keep_sampling(void *context, uint32_t index,
				   const struct perf_event_attr *attr, int fd)
{
	const struct opening *opening = context;
	struct event_usage *usage = &opening->sampler->usage[index];
	if ((int)attr->precise_ip < usage->precision)
		usage->precision = attr->precise_ip;
	const struct event_spec *spec = &opening->sampler->events->events.items[index];
	bool is_fine = opening->perf_target.paced_only;
	TRY(sampler_keep(opening->sampler,
			 (struct open_event){fd, opening->perf_target.cpu,
					     is_fine ? ROLE_FINE_SAMPLES : ROLE_SAMPLES, index, 0},
			 (struct stream){.sample_type = attr->sample_type,
					 .user_registers = attr->sample_regs_user,
					 .makes = RECORD_SAMPLE,
					 .is_timer = event_is_clock(spec),
					 .outruns_limit = spec->outruns_limit,
					 .is_precise = attr->precise_ip != 0,
					 .lacks_kernel = event_is_hardware(spec) && !spec->kernel,
					 .lacks_user = event_is_hardware(spec) && !spec->user,
					 .filters_modes = spec->filters_modes,
					 .event = is_fine ? FINE_EVENT + index : index,
					 .origin = opening->origin}));
	struct sampler *sampler = opening->sampler;
	return is_fine ? pacer_add(sampler, &sampler->opened.items[sampler->opened.count - 1])
		       : NULL;
}

/* For a cgroup the news is of all tasks, as any of them may be moved into it. */
static struct error *open_task_sideband(const struct opening *opening)
{
	struct sampler *sampler = opening->sampler;
	const struct perf_target *perf_target = &opening->perf_target;
	struct perf_event_attr attr = idle_event_attr();
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.context_switch = sampler->decoder.reports_suspends;
	vector_for_each(event, &sampler->events->events)
		attr.context_switch |= event->is_off_cpu;
	attr.build_id = sampler->kernel_has.build_ids;
	attr.cgroup = sampler->kernel_has.cgroups;
	attr.ksymbol = sampler->kernel_has.kernel_code && sampler_samples_kernel(sampler);
	sampler_set_lifetime(sampler, &attr);
	int fd = perf_open(&attr, perf_target->is_cgroup ? -1 : perf_target->pid, perf_target->cpu,
			   -1, 0);
	if (fd < 0)
		return perf_target_is_gone(perf_target, errno)
			       ? NULL
			       : explain_open_failure(errno, &perf_target->attempt);
	return sampler_keep(sampler,
			    (struct open_event){fd, perf_target->cpu, ROLE_TASK_SIDEBAND, 0, 0},
			    (struct stream){.sample_type = attr.sample_type, .makes = RECORD_MAP});
}

static struct error *open_module_sideband(struct sampler *sampler, int cpu)
{
	static const enum record_type types[] = {RECORD_MODULE_LOADED, RECORD_MODULE_UNLOADED};
	for (size_t i = 0; i < ARRAY_LENGTH(types) && sampler->has_module_sideband; i++) {
		const struct module_tracepoint *source = &sampler->module_tracepoints[i];
		struct perf_event_attr attr = {.size = sizeof(attr),
					       .type = PERF_TYPE_TRACEPOINT,
					       .config = source->tracepoint.id,
					       .sample_period = 1,
					       .sample_type = PERF_SAMPLE_RAW,
					       .wakeup_events = 1};
		add_common_attributes(&attr);
		int fd = perf_open(&attr, -1, cpu, -1, 0);
		sampler->has_module_sideband = fd >= 0;
		if (fd >= 0)
			TRY(sampler_keep(sampler,
					 (struct open_event){fd, cpu, ROLE_MODULE_SIDEBAND, 0, 0},
					 (struct stream){.sample_type = attr.sample_type,
							 .makes = types[i],
							 .field_offset = source->name_offset}));
	}
	return NULL;
}

static struct error *open_sampling(struct opening *opening)
{
	const struct sampler *sampler = opening->sampler;
	const int_list *chosen = &sampler->target->options->cpus;
	if (chosen->count && !int_list_contains(chosen, opening->perf_target.cpu))
		return NULL;
	struct event_set_request request = {sampler->events, sampler->pmus, prepare_sampling,
					    keep_sampling, opening};
	return event_set_open(&request, &opening->perf_target);
}

static struct error *open_perf_target(struct opening *opening)
{
	struct sampler *sampler = opening->sampler;
	TRY(open_task_sideband(opening));
	/* On every CPU, as a call can end on another than it began on. */
	return sampler->probes ? probes_attach(sampler, &opening->perf_target, opening->origin)
			       : open_sampling(opening);
}

static size_t descriptors_for(const struct sampler *sampler, size_t threads)
{
	enum {
		FOR_FILES = 256,
		FOR_RING_AND_MODULES = 3
	};
	size_t events = sampler->probes ? probe_session_events(sampler->probes)
					: sampler->events->events.count;
	size_t each_cpu = threads * (events + 1) + FOR_RING_AND_MODULES;
	return sampler->cpus.count * each_cpu + FOR_FILES;
}

/* The kernel gives top-level cgroups their perf_event state only once any controller is on. */
static struct error *check_cgroup(const struct target *target, int cpu)
{
	struct perf_event_attr attr = idle_event_attr();
	attr.disabled = 1;
	int fd CLEANUP(close) = perf_open(&attr, target->cgroup_fd, cpu, -1, PERF_FLAG_PID_CGROUP);
	if (fd >= 0 || errno != ENOENT)
		return NULL;
	return error_new("the kernel does not track perf events in cgroup %s; if it still exists "
			 "and is of version 2, turn on any controller at the root, as with "
			 "'echo +pids >/sys/fs/cgroup/cgroup.subtree_control'",
			 target->options->cgroup);
}

static struct error *open_whole_cpu(struct sampler *sampler, int cpu)
{
	int cgroup = sampler->target->cgroup_fd;
	if (cgroup >= 0)
		TRY(check_cgroup(sampler->target, cpu));
	struct opening opening = {
		.sampler = sampler,
		.perf_target = {.pid = cgroup, .cpu = cpu, .is_cgroup = cgroup >= 0},
	};
	opening.perf_target.attempt.whole_cpus = true;
	opening.perf_target.attempt.descriptors_needed = descriptors_for(sampler, 1);
	TRY(open_perf_target(&opening));
	return open_module_sideband(sampler, cpu);
}

static struct error *open_thread(struct opening opening, int tid, size_t threads)
{
	opening.perf_target.pid = tid;
	opening.perf_target.attempt.descriptors_needed = descriptors_for(opening.sampler, threads);
	vector_for_each(cpu, &opening.sampler->cpus) {
		opening.perf_target.cpu = *cpu;
		TRY(opening.perf_target.paced_only ? open_sampling(&opening)
						   : open_perf_target(&opening));
	}
	return NULL;
}

/* The fine events are left out where their descriptors could make the recording fail. */
static bool can_pace(const struct sampler *sampler, size_t threads)
{
	bool has_paced = false;
	vector_for_each(event, &sampler->events->events)
		has_paced |= event_is_paced(event);
	struct rlimit limit;
	return has_paced && !getrlimit(RLIMIT_NOFILE, &limit) &&
	       limit.rlim_cur >= 2 * descriptors_for(sampler, threads);
}

/*
 * At a context switch the kernel may swap the events of a parent and its child, and once the child
 * has exited with the parent's, their period can no longer be set (TASK_TOMBSTONE). An event that
 * is not inherited makes the two sets differ, which prevents the swap.
 */
static struct error *open_fine_events(struct opening opening, int tid, size_t threads)
{
	struct perf_event_attr attr = idle_event_attr();
	attr.disabled = 1;
	int pin CLEANUP(close) = perf_open(&attr, tid, -1, -1, 0);
	if (pin >= 0) {
		TRY(vector_push(&opening.sampler->pins, pin));
		take_fd(&pin);
	}
	opening.perf_target.paced_only = true;
	return open_thread(opening, tid, threads);
}

/*
 * The swap makes context switches cheap, so the command is not pinned itself. It inherits the fine
 * events from a process that only holds them.
 */
static struct error *open_command(struct sampler *sampler)
{
	struct opening opening = {.sampler = sampler};
	if (sampler->command && can_pace(sampler, 1)) {
		TRY(open_fine_events(opening, sampler->command->pid, 1));
		TRY(command_fork_again(sampler->command));
	}
	return open_thread(opening, sampler->target->command.pid, 1);
}

/* Listing takes a descriptor too, and so may be the first to find that none is left. */
static struct error *list_threads(const struct sampler *sampler, int pid, size_t threads,
				  int_list *tids)
{
	struct error *error = proc_list_threads(pid, tids);
	if (!error || error->errnum != EMFILE)
		return error;
	error_free(error);
	struct open_attempt attempt = {.descriptors_needed = descriptors_for(sampler, threads)};
	return explain_open_failure(EMFILE, &attempt);
}

struct attaching {
	struct sampler *sampler;
	struct table threads; /* that have been given events */
	size_t expected;      /* threads in all, so that a refusal can ask for enough descriptors */
	bool paces, found_new;
};

static void attaching_deinit(struct attaching *attaching)
{
	table_deinit(&attaching->threads);
}

static struct error *attach(struct attaching *attaching, int pid)
{
	struct sampler *sampler = attaching->sampler;
	int_list tids CLEANUP_VECTOR = {0};
	TRY(list_threads(sampler, pid, attaching->expected, &tids));
	if (!int_list_contains(&sampler->processes, pid))
		TRY(vector_push(&sampler->processes, pid));
	vector_for_each(tid, &tids) {
		bool added;
		TRY_ALLOC(table_upsert(&attaching->threads, tid, &added));
		if (!added)
			continue;
		attaching->found_new = true;
		struct opening opening = {.sampler = sampler, .origin = (uint32_t)*tid};
		opening.perf_target.attempt.other_process = pid;
		/* First, as a task with the usual events alone would fall silent at a switch. */
		if (attaching->paces)
			TRY(open_fine_events(opening, *tid, attaching->expected));
		TRY(open_thread(opening, *tid, attaching->expected));
	}
	return NULL;
}

static struct error *attach_all(struct sampler *sampler)
{
	const struct target *target = sampler->target;
	int_list all_threads CLEANUP_VECTOR = {0};
	vector_for_each(pid, &target->processes)
		TRY(list_threads(sampler, *pid, all_threads.count, &all_threads));
	struct attaching attaching DEINIT(attaching_deinit) = {
		sampler, SET_OF(int), all_threads.count, can_pace(sampler, all_threads.count),
		true};
	/* One of several processes may start another of them. */
	sampler->decoder.marks_origins = target->processes.count > 1;
	for (int pass = 0; attaching.found_new && pass < MAX_ATTACH_PASSES; pass++) {
		int_list later CLEANUP_VECTOR = {0};
		if (pass)
			TRY(target_list_processes(target->options, &later, NULL));
		attaching.found_new = false;
		vector_for_each(pid, pass ? &later : &target->processes)
			TRY(attach(&attaching, *pid));
		sampler->decoder.marks_origins |= attaching.found_new && pass > 0;
	}
	return NULL;
}

static struct error *open_tasks(struct sampler *sampler)
{
	TRY(sampler->target->options->argv ? open_command(sampler) : attach_all(sampler));
	if (!sampler->opened.count)
		return error_new("the target exited before it could be attached to");
	int_list online CLEANUP_VECTOR = {0};
	TRY(cpu_list_read("online", &online));
	vector_for_each(cpu, &online)
		TRY(open_module_sideband(sampler, *cpu));
	return NULL;
}

struct error *sampler_open(struct sampler *sampler)
{
	sampler->decoder = (struct decoder){
		.streams = TABLE_OF(struct stream),
		.first_sample_time = UINT64_MAX,
		.reports_suspends = sampler->probes && !sampler->probes->plan.request->count_only,
		.id_layout = BASE_SAMPLE_TYPE,
		.arena = sampler->arena,
		.archs = {native_unwind_arch(false), native_unwind_arch(true)}};
	for (size_t i = 0; i < sampler->events->events.count; i++)
		sampler->usage[i].precision = sampler->events->events.items[i].precision;
	sampler->kernel_has = kernel_features_detect();
	sampler->clock_offset = monotonic_clock_offset();
	if (sampler->wants_module_sideband) {
		struct error *unavailable CLEANUP(error_free) = find_module_tracepoints(sampler);
		sampler->has_module_sideband = !unavailable;
	}
	/* A task's events can be opened for an offline CPU, and are then ready when it comes. */
	bool whole_cpus = target_is_whole_cpus(sampler->target->options);
	TRY(cpu_list_read(whole_cpus ? "online" : "present", &sampler->cpus));
	TRY(rings_open(&sampler->rings, &sampler->cpus));
	if (!whole_cpus)
		return open_tasks(sampler);
	vector_for_each(cpu, &sampler->cpus)
		TRY(open_whole_cpu(sampler, *cpu));
	return NULL;
}

struct error *sampler_reopen_cpu(struct sampler *sampler, int cpu)
{
	sampler_close_cpu(sampler, cpu);
	TRY(vector_push(&sampler->cpus, cpu));
	if (!rings_find(&sampler->rings, cpu))
		TRY(rings_add(&sampler->rings, cpu));
	return open_whole_cpu(sampler, cpu);
}
