/* Finds a target's threads or CPUs, and opens the sideband and the source's events on each. */
#include <sys/ioctl.h>

#include "daemon/perf/evlist.h"
#include "daemon/perf/stack_options.h"
#include "daemon/target/proc.h"
#include "lib/base/machine.h"
#include "lib/tracefs/format.h"

/* After this many scans, any thread that is still new has an attached thread for its parent. */
enum {
	MAX_ATTACH_PASSES = 8
};

static struct error *find_module_tracepoints(struct evlist *evlist)
{
	static const char *const names[] = {"module:module_load", "module:module_free"};
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		struct module_tracepoint *found = &evlist->module_tracepoints[i];
		TRY(tracepoint_find(names[i], &found->tracepoint));
		TRY(tracepoint_field_offset(&found->tracepoint, "name", &found->name_offset));
	}
	return NULL;
}

static struct error *keep(struct evlist *evlist, struct open_event event, struct stream stream,
			  uint64_t *id)
{
	struct error *error = vector_extend_to(&evlist->reported_lost, (size_t)event.cpu + 1);
	error = error ? error : vector_push(&evlist->opened, event);
	if (error) {
		close(event.fd);
		return error;
	}
	const struct cpu_ring *ring = rings_find(&evlist->rings, event.cpu);
	if (ioctl(event.fd, PERF_EVENT_IOC_ID, &stream.key))
		return error_os(errno, "cannot identify an event");
	evlist->opened.items[evlist->opened.count - 1].id = stream.key;
	if (id)
		*id = stream.key;
	struct stream *entry = table_upsert(&evlist->decoder.streams, &stream.key, NULL);
	TRY_ALLOC(entry);
	*entry = stream;
	if (ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_os(errno, "cannot connect an event to the buffer of CPU %d",
				event.cpu);
	return NULL;
}

struct error *evlist_add(struct evlist *evlist, int fd, int cpu, struct stream stream, uint64_t *id)
{
	return keep(evlist, (struct open_event){fd, cpu, .role = ROLE_SOURCE}, stream, id);
}

static void set_lifetime(const struct evlist *evlist, struct perf_event_attr *attr)
{
	if (evlist->kernel_has.lost_counts)
		attr->read_format |= FORMAT_LOST;
	if (evlist->is_whole_cpus)
		return;
	attr->inherit = 1;
	attr->disabled = attr->enable_on_exec = evlist->target->options->argv != NULL;
}

void evlist_prepare_attr(const struct evlist *evlist, struct perf_event_attr *attr)
{
	if (evlist->kernel_has.cgroups)
		attr->sample_type |= PERF_SAMPLE_CGROUP;
	attr->disabled = evlist->is_whole_cpus && !evlist->started;
	set_lifetime(evlist, attr);
}

/* For a cgroup the sideband covers all tasks, as any of them may be moved into it. */
static struct error *open_task_sideband(struct evlist *evlist, struct opening *opening)
{
	const struct event_source *source = evlist->source;
	const struct perf_target *where = &opening->perf_target;
	struct perf_event_attr attr = idle_event_attr();
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	attr.mmap_data = source->wants_data_maps;
	attr.context_switch = source->wants_resumes || source->wants_suspends;
	attr.build_id = evlist->kernel_has.build_ids;
	attr.cgroup = evlist->kernel_has.cgroups;
	attr.ksymbol = evlist->kernel_has.kernel_code && source->uses_kernel;
	set_lifetime(evlist, &attr);
	int fd = opening->sideband_fd =
		perf_open(&attr, where->is_cgroup ? -1 : where->pid, where->cpu, -1, 0);
	if (fd < 0)
		return perf_target_explain(where, errno);
	return keep(evlist, (struct open_event){fd, where->cpu, .role = ROLE_TASK_SIDEBAND},
		    (struct stream){.sample_type = attr.sample_type}, &opening->sideband_id);
}

static struct error *open_module_sideband(struct evlist *evlist, int cpu)
{
	static const enum record_type types[] = {RECORD_MODULE_LOADED, RECORD_MODULE_UNLOADED};
	for (size_t i = 0; i < ARRAY_LENGTH(types) && evlist->has_module_sideband; i++) {
		const struct module_tracepoint *module = &evlist->module_tracepoints[i];
		struct perf_event_attr attr = {.size = sizeof(attr),
					       .type = PERF_TYPE_TRACEPOINT,
					       .config = module->tracepoint.id,
					       .sample_period = 1,
					       .sample_type = PERF_SAMPLE_RAW,
					       .wakeup_events = 1};
		add_common_attributes(&attr);
		int fd = perf_open(&attr, -1, cpu, -1, 0);
		evlist->has_module_sideband = fd >= 0;
		if (fd >= 0)
			TRY(keep(evlist, (struct open_event){fd, cpu, .role = ROLE_MODULE_SIDEBAND},
				 (struct stream){.sample_type = attr.sample_type,
						 .makes = types[i],
						 .field_offset = module->name_offset},
				 NULL));
	}
	return NULL;
}

static struct error *open_perf_target(struct evlist *evlist, struct opening opening)
{
	opening.perf_target.attempt.descriptors_needed =
		evlist_descriptors_for(evlist, opening.threads);
	TRY(open_task_sideband(evlist, &opening));
	return opening.sideband_fd < 0 ? NULL : evlist->source->ops->open(evlist->source, &opening);
}

size_t evlist_descriptors_for(const struct evlist *evlist, size_t threads)
{
	enum {
		FOR_FILES = 256,
		FOR_RING_AND_MODULES = 3
	};
	size_t each_cpu = threads * (evlist->source->events_per_target + 1) + FOR_RING_AND_MODULES;
	return evlist->cpus.count * each_cpu + FOR_FILES;
}

/*
 * perf_cgroup_connect fails with ENOENT for a cgroup that has no perf_event css. Top-level cgroups
 * get theirs only once some controller is enabled.
 */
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

static struct error *open_whole_cpu(struct evlist *evlist, int cpu)
{
	int cgroup = evlist->target->cgroup_fd;
	if (cgroup >= 0)
		TRY(check_cgroup(evlist->target, cpu));
	struct opening opening = {
		.perf_target = {.pid = cgroup, .cpu = cpu, .is_cgroup = cgroup >= 0}, .threads = 1};
	opening.perf_target.attempt.whole_cpus = true;
	TRY(open_perf_target(evlist, opening));
	return open_module_sideband(evlist, cpu);
}

static struct error *open_thread(struct evlist *evlist, struct opening opening)
{
	vector_for_each(cpu, &evlist->cpus) {
		opening.perf_target.cpu = *cpu;
		TRY(open_perf_target(evlist, opening));
	}
	return NULL;
}

static struct error *open_command(struct evlist *evlist, struct command *command)
{
	struct event_source *source = evlist->source;
	if (source->ops->prepare_command)
		TRY(source->ops->prepare_command(source, command));
	return open_thread(evlist, (struct opening){.perf_target.pid = command->pid, .threads = 1});
}

/* Listing takes a descriptor too, and so may be the first to find that none is left. */
static struct error *list_threads(const struct evlist *evlist, int pid, size_t threads,
				  int_list *tids)
{
	struct error *error = proc_list_threads(pid, tids);
	if (!error || error->errnum != EMFILE)
		return error;
	error_free(error);
	struct open_attempt attempt = {.descriptors_needed =
					       evlist_descriptors_for(evlist, threads)};
	return explain_open_failure(EMFILE, &attempt);
}

struct attaching {
	struct evlist *evlist;
	struct table threads; /* that have been given events */
	size_t expected;      /* threads in all, so that a refusal can ask for enough descriptors */
	bool found_new;
};

static void attaching_deinit(struct attaching *attaching)
{
	table_deinit(&attaching->threads);
}

static struct error *attach(struct attaching *attaching, int pid)
{
	struct evlist *evlist = attaching->evlist;
	int_list tids CLEANUP_VECTOR = {0};
	TRY(list_threads(evlist, pid, attaching->expected, &tids));
	if (!int_list_contains(&evlist->processes, pid))
		TRY(vector_push(&evlist->processes, pid));
	vector_for_each(tid, &tids) {
		bool added;
		TRY_ALLOC(table_upsert(&attaching->threads, tid, &added));
		if (!added)
			continue;
		attaching->found_new = true;
		struct opening opening = {
			.perf_target = {.pid = *tid, .attempt.other_process = pid},
			.origin = (uint32_t)*tid,
			.threads = attaching->expected};
		TRY(open_thread(evlist, opening));
		TRY(evlist_drain_early(evlist));
	}
	return NULL;
}

static struct error *attach_all(struct evlist *evlist)
{
	const struct target *target = evlist->target;
	int_list all_threads CLEANUP_VECTOR = {0};
	vector_for_each(pid, &target->processes)
		TRY(list_threads(evlist, *pid, all_threads.count, &all_threads));
	struct attaching attaching DEINIT(attaching_deinit) = {evlist, SET_OF(int),
							       all_threads.count, true};
	/* One of several processes may start another of them. */
	evlist->decoder.marks_origins = target->processes.count > 1;
	for (int pass = 0; attaching.found_new && pass < MAX_ATTACH_PASSES; pass++) {
		int_list later CLEANUP_VECTOR = {0};
		if (pass)
			TRY(target_list_processes(target->options, &later, NULL));
		attaching.found_new = false;
		vector_for_each(pid, pass ? &later : &target->processes)
			TRY(attach(&attaching, *pid));
		evlist->decoder.marks_origins |= attaching.found_new && pass > 0;
	}
	return NULL;
}

static struct error *open_tasks(struct evlist *evlist)
{
	struct target *target = evlist->target;
	TRY(target->options->argv ? open_command(evlist, &target->command) : attach_all(evlist));
	if (!evlist->opened.count)
		return error_new("the target exited before it could be attached to");
	int_list online CLEANUP_VECTOR = {0};
	TRY(cpu_list_read("online", &online));
	vector_for_each(cpu, &online)
		TRY(open_module_sideband(evlist, *cpu));
	return NULL;
}

struct error *evlist_open(struct evlist *evlist)
{
	evlist->decoder =
		(struct decoder){.streams = TABLE_OF(struct stream),
				 .first_sample_time = UINT64_MAX,
				 .reports_suspends = evlist->source->wants_suspends,
				 .id_layout = BASE_SAMPLE_TYPE,
				 .arena = evlist->arena,
				 .group_reads = &evlist->group_reads,
				 .archs = {native_unwind_arch(false), native_unwind_arch(true)}};
	evlist->source->evlist = evlist;
	evlist->kernel_has = kernel_features_detect();
	evlist->clock_offset = monotonic_clock_offset();
	if (evlist->wants_module_sideband) {
		struct error *unavailable CLEANUP(error_free) = find_module_tracepoints(evlist);
		evlist->has_module_sideband = !unavailable;
	}
	/* A task's events can be opened for an offline CPU, and are then ready when it comes. */
	bool whole_cpus = evlist->is_whole_cpus = target_is_whole_cpus(evlist->target->options);
	TRY(cpu_list_read(whole_cpus ? "online" : "present", &evlist->cpus));
	TRY(rings_open(&evlist->rings, &evlist->cpus));
	if (!whole_cpus)
		return open_tasks(evlist);
	vector_for_each(cpu, &evlist->cpus)
		TRY(open_whole_cpu(evlist, *cpu));
	return NULL;
}

struct error *evlist_reopen_cpu(struct evlist *evlist, int cpu)
{
	evlist_close_cpu(evlist, cpu);
	TRY(vector_push(&evlist->cpus, cpu));
	if (!rings_find(&evlist->rings, cpu))
		TRY(rings_add(&evlist->rings, cpu));
	return open_whole_cpu(evlist, cpu);
}
