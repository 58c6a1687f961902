#include "daemon/count/counters.h"

#include <assert.h>

#include "daemon/perf/event_set.h"
#include "daemon/perf/group_read.h"
#include "daemon/target/proc.h"
#include "lib/base/machine.h"

enum {
	MAX_ATTACH_TRIES = 10,
	SPARE_DESCRIPTORS = 16
};

struct opening {
	struct counters *counters;
	int owner;
	size_t first;  /* of this owner's counters */
	int group;     /* of the event that was opened last, or 0 */
	size_t leader; /* the index of that group's first descriptor */
};

static void prepare(void *context, const struct event_spec *event, struct perf_event_attr *attr)
{
	const struct counters *counters = ((struct opening *)context)->counters;
	const struct target_options *options = counters->target->options;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->read_format |= event->group ? PERF_FORMAT_GROUP : 0;
	if (target_is_whole_cpus(options) || options->tids.count ||
	    pmu_is_package_wide(counters->pmus, event->code.type))
		return;
	attr->inherit = 1;
	attr->disabled = attr->enable_on_exec = options->argv != NULL;
}

static struct error *keep(void *context, uint32_t event, const struct perf_event_attr *attr, int fd)
{
	(void)attr;
	struct opening *opening = context;
	__auto_type all = &opening->counters->all;
	__auto_type descriptors = &opening->counters->descriptors;
	int owned CLEANUP(close) = fd;
	size_t at = opening->first;
	while (at < all->count && all->items[at].event != event)
		at++;
	if (at == all->count)
		TRY(vector_push(all,
				(struct open_counter){.event = event, .owner = opening->owner}));
	int group = opening->counters->events->events.items[event].group;
	TRY(vector_push(descriptors, (struct counter_descriptor){owned, at, .is_grouped = group}));
	take_fd(&owned);
	if (group && group == opening->group)
		descriptors->items[opening->leader].followers++;
	else
		opening->leader = descriptors->count - 1;
	opening->group = group;
	return NULL;
}

/* On a hybrid CPU, time_enabled also grows on other kinds of core, as if multiplexed. */
static struct error *open_clocks(struct opening *opening, const struct perf_target *perf_target,
				 size_t index)
{
	struct open_counter *counter = &opening->counters->all.items[index];
	const struct event_spec *event = &opening->counters->events->events.items[counter->event];
	struct perf_event_attr attr = dummy_event_attr();
	prepare(opening, event, &attr);
	attr.read_format &= ~(uint64_t)PERF_FORMAT_GROUP;
	vector_for_each(pmu, &opening->counters->pmus->pmus) {
		if (!event->absent_kinds || !pmu->is_core || event_is_absent(event, pmu))
			continue;
		vector_for_each(cpu, &pmu->cpus) {
			int fd CLEANUP(close) = perf_open(&attr, perf_target->pid, *cpu, -1, 0);
			if (fd < 0)
				return errno == ESRCH
					       ? NULL
					       : explain_open_failure(errno, &perf_target->attempt);
			TRY(vector_push(&opening->counters->descriptors,
					(struct counter_descriptor){fd, index, .is_clock = true}));
			counter->has_clocks = true;
			take_fd(&fd);
		}
	}
	return NULL;
}

static struct error *open_perf_target(struct counters *counters, struct perf_target perf_target,
				      size_t places)
{
	struct opening opening = {counters,
				  perf_target.cpu >= 0 ? perf_target.cpu : perf_target.pid,
				  .first = counters->all.count};
	struct event_set_request request = {counters->events, counters->pmus, prepare, keep,
					    &opening};
	size_t kinds = perf_target.cpu < 0 && counters->pmus->core_count > 1
			       ? counters->pmus->core_count
			       : 1;
	perf_target.attempt.descriptors_needed =
		places * kinds * counters->events->events.count + SPARE_DESCRIPTORS;
	perf_target.skips_packages = true;
	if (kinds == 1)
		return event_set_open(&request, &perf_target);
	vector_for_each(pmu, &counters->pmus->pmus) {
		if (!pmu->is_core)
			continue;
		perf_target.core = pmu;
		opening.group = 0;
		TRY(event_set_open(&request, &perf_target));
		perf_target.cores_only = true;
	}
	for (size_t i = opening.first; i < counters->all.count; i++)
		TRY(open_clocks(&opening, &perf_target, i));
	return NULL;
}

/* Whatever the target is, these are counted on the CPUs that their PMU's cpumask names. */
static struct error *open_packages(struct counters *counters)
{
	vector_for_each(pmu, &counters->pmus->pmus) {
		for (size_t i = 0; !pmu->is_core && i < pmu->cpus.count; i++) {
			struct perf_target perf_target = {.pid = -1,
							  .cpu = pmu->cpus.items[i],
							  .only_package = pmu,
							  .attempt.whole_cpus = true};
			TRY(open_perf_target(counters, perf_target, counters->pmus->pmus.count));
		}
	}
	return NULL;
}

static struct error *open_cpus(struct counters *counters)
{
	const int_list *chosen = &counters->target->options->cpus;
	int_list online CLEANUP_VECTOR = {0};
	TRY(cpu_list_read("online", &online));
	vector_for_each(cpu, chosen) {
		if (!int_list_contains(&online, *cpu))
			return error_new("CPU %d is offline; leave it out of the list", *cpu);
	}
	vector_for_each(cpu, chosen->count ? chosen : &online)
		TRY(open_perf_target(
			counters,
			(struct perf_target){.pid = -1, .cpu = *cpu, .attempt.whole_cpus = true},
			online.count));
	return NULL;
}

static struct error *open_threads(struct counters *counters, const int_list *tids)
{
	vector_for_each(tid, tids)
		TRY(open_perf_target(
			counters,
			(struct perf_target){.pid = *tid, .cpu = -1, .attempt.other_process = *tid},
			tids->count));
	return NULL;
}

static void add_part(struct counters *counters, const struct counter_descriptor *descriptor,
		     struct counter_reading part)
{
	struct open_counter *counter = &counters->all.items[descriptor->counter];
	if (descriptor->is_clock) {
		counter->now.enabled += part.running;
		return;
	}
	counter->now.value += part.value;
	counter->now.running += part.running;
	/* Each kind of core's event is enabled all along, but runs only on its own. */
	if (!counter->has_clocks && part.enabled > counter->now.enabled)
		counter->now.enabled = part.enabled;
}

/* One call gives all of a group's counts as of one moment, so that their ratios are exact. */
static struct error *read_group(struct counters *counters, const struct counter_descriptor *leader)
{
	struct group_reading group;
	if (!group_read(leader->fd, &group))
		return error_os(errno, "cannot read a group of counters");
	for (size_t i = 0; i <= leader->followers && i < group.members; i++)
		add_part(counters, leader + i,
			 (struct counter_reading){group.words[i], group.enabled, group.running});
	return NULL;
}

static struct error *read_alone(struct counters *counters,
				const struct counter_descriptor *descriptor)
{
	struct counter_reading part;
	ssize_t length = read(descriptor->fd, &part, sizeof(part));
	if (length != sizeof(part))
		return error_os(length < 0 ? errno : EIO, "cannot read a counter");
	add_part(counters, descriptor, part);
	return NULL;
}

static struct error *read_all(struct counters *counters)
{
	vector_for_each(counter, &counters->all)
		counter->now = (struct counter_reading){0};
	vector_for_each(descriptor, &counters->descriptors) {
		TRY(descriptor->is_grouped ? read_group(counters, descriptor)
					   : read_alone(counters, descriptor));
		descriptor += descriptor->followers;
	}
	return NULL;
}

static struct error *list_threads(const struct target_options *options, int_list *tids)
{
	tids->count = 0;
	int_list processes CLEANUP_VECTOR = {0};
	TRY(target_list_processes(options, &processes, NULL));
	vector_for_each(pid, &processes)
		TRY(proc_list_threads(*pid, tids));
	return NULL;
}

/*
 * A new thread may or may not have inherited our events, so opening more could count it twice.
 * Retry until no thread appears during the attach.
 */
static struct error *open_processes(struct counters *counters)
{
	int_list before CLEANUP_VECTOR = {0}, after CLEANUP_VECTOR = {0};
	counters->may_miss_threads = true;
	for (int tries = 0; counters->may_miss_threads && tries < MAX_ATTACH_TRIES; tries++) {
		counters_close(counters);
		TRY(list_threads(counters->target->options, &before));
		TRY(open_threads(counters, &before));
		TRY(list_threads(counters->target->options, &after));
		/* A child that inherited only part of a group makes that group unreadable. */
		struct error *unreadable CLEANUP(error_free) = read_all(counters);
		counters->may_miss_threads = unreadable && unreadable->errnum == ECHILD;
		vector_for_each(tid, &after)
			counters->may_miss_threads |= !int_list_contains(&before, *tid);
	}
	return NULL;
}

struct error *counters_open(struct counters *counters)
{
	const struct target_options *options = counters->target->options;
	if (target_is_whole_cpus(options))
		TRY(open_cpus(counters));
	else if (options->argv)
		TRY(open_perf_target(
			counters,
			(struct perf_target){.pid = counters->target->command.pid, .cpu = -1}, 1));
	else
		TRY(options->pids.count ? open_processes(counters)
					: open_threads(counters, &options->tids));
	TRY(open_packages(counters));
	if (!counters->all.count)
		return error_new("the target went away before it could be counted");
	/* All start from the same moment, however long the opening took. */
	count_list discarded CLEANUP_VECTOR = {0};
	return counters_read(counters, false, &discarded);
}

static struct counter_reading take_change(struct open_counter *counter)
{
	struct counter_reading now = counter->now, last = counter->last;
	counter->last = now;
	return (struct counter_reading){now.value - last.value, now.enabled - last.enabled,
					now.running - last.running};
}

/* Each thread or CPU is scaled separately, because each is multiplexed separately. */
static void add_change(struct count *count, struct counter_reading change)
{
	if (change.running > change.enabled)
		change.running = change.enabled;
	bool took_turns = change.running && change.running < change.enabled;
	count->measured += change.value;
	count->scaled +=
		took_turns ? (uint64_t)((long double)change.value * change.enabled / change.running)
			   : change.value;
	count->enabled += change.enabled;
	count->running += change.running;
}

/* The PMUs of one uncore device, such as its memory channels, share a CPU's row. */
static struct error *find_row(count_list *counts, const struct open_counter *counter,
			      bool is_shared, struct count **row)
{
	for (size_t i = 0; is_shared && i < counts->count; i++) {
		*row = &counts->items[i];
		if ((*row)->event == counter->event && (*row)->owner == counter->owner)
			return NULL;
	}
	TRY(vector_push(counts, (struct count){.event = counter->event, .owner = counter->owner}));
	*row = &counts->items[counts->count - 1];
	return NULL;
}

struct error *counters_read(struct counters *counters, bool separate, count_list *counts)
{
	const struct event_spec *events = counters->events->events.items;
	counts->count = 0;
	for (uint32_t i = 0; !separate && i < counters->events->events.count; i++)
		TRY(vector_push(counts, (struct count){.event = i, .owner = -1}));
	TRY(read_all(counters));
	vector_for_each(counter, &counters->all) {
		struct count *row = separate ? NULL : &counts->items[counter->event];
		if (separate)
			TRY(find_row(counts, counter, events[counter->event].pmu_family, &row));
		assert(row);
		add_change(row, take_change(counter));
	}
	return NULL;
}

struct error *counters_find_unscheduled(struct counters *counters, uint64_t waited,
					bool unscheduled[MAX_EVENTS])
{
	bool has_run[MAX_EVENTS] = {0};
	TRY(read_all(counters));
	vector_for_each(counter, &counters->all) {
		struct counter_reading now = counter->now;
		if (has_run[counter->event])
			continue;
		has_run[counter->event] = now.running > 0;
		unscheduled[counter->event] =
			!now.running && (unscheduled[counter->event] || now.enabled >= waited);
	}
	return NULL;
}

void counters_close(struct counters *counters)
{
	vector_for_each(descriptor, &counters->descriptors)
		close(descriptor->fd);
	vector_free(&counters->descriptors);
	vector_free(&counters->all);
}

double count_running_percent(const struct count *count)
{
	return count->enabled ? 100.0 * (double)count->running / (double)count->enabled : 100;
}

bool counts_need_scaling(const count_list *counts)
{
	vector_for_each(count, counts) {
		if (count_running_percent(count) < 99)
			return true;
	}
	return false;
}
