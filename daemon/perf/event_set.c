#include "daemon/perf/event_set.h"

#include "lib/base/machine.h"

static bool is_gone(const struct perf_target *perf_target, int errnum)
{
	if (errnum == ESRCH)
		return true;
	int_list online CLEANUP_VECTOR = {0};
	struct error *unknown CLEANUP(error_free) = cpu_list_read("online", &online);
	return perf_target->cpu >= 0 && !unknown && !int_list_contains(&online, perf_target->cpu);
}

struct error *perf_target_explain(const struct perf_target *perf_target, int errnum)
{
	return is_gone(perf_target, errnum) ? NULL
					    : explain_open_failure(errnum, &perf_target->attempt);
}

int perf_target_open(const struct perf_target *perf_target, const struct perf_event_attr *attr,
		     int leader)
{
	return perf_open(attr, perf_target->pid, perf_target->cpu, leader,
			 perf_target->is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

static int open_at(const struct event_spec *event, struct perf_event_attr *attr,
		   const struct perf_target *perf_target, int leader)
{
	int fd = perf_target_open(perf_target, attr, leader);
	/*
	 * Before Linux 6.6, perf_init_event refuses Arm PMUs an extended type
	 * (PERF_PMU_CAP_EXTENDED_HW_TYPE). Without one, the CPU selects the PMU; with no CPU, the
	 * PMU's own type and code are needed.
	 */
	if (fd < 0 && errno == ENOENT && pmu_drop_extended_type(attr)) {
		if (perf_target->cpu >= 0 || pmu_aim_by_code(perf_target->core, event, attr))
			fd = perf_target_open(perf_target, attr, leader);
	}
	/* What one kind of core or target allows, another may not. */
	while (fd < 0 && attr->precise_ip && (errno == EOPNOTSUPP || errno == EINVAL)) {
		attr->precise_ip--;
		fd = perf_target_open(perf_target, attr, leader);
	}
	return fd;
}

static bool aim(const struct pmu_list *pmus, const struct perf_target *perf_target,
		const struct event_spec *event, struct perf_event_attr *attr)
{
	if (perf_target->only_package) {
		attr->type = perf_target->only_package->type;
		return pmu_counts_package_event(perf_target->only_package, event);
	}
	if ((perf_target->cores_only && !event_is_of_core(pmus, event)) ||
	    (perf_target->skips_packages && pmu_is_package_wide(pmus, attr->type)))
		return false;
	return perf_target->cpu >= 0 ? pmu_aim_at_cpu(pmus, perf_target->cpu, event, attr)
				     : pmu_aim(pmus, perf_target->core, event, attr);
}

/* It only has to be counting, so it always is, and its member is switched on and off alone. */
static struct error *open_auxiliary(const struct event_set_request *request,
				    const struct perf_target *perf_target,
				    const struct event_spec *event, struct perf_event_attr attr,
				    int *leader)
{
	if (!event->memory.leader.config || event->memory.leader.type != attr.type)
		return NULL;
	event_code_apply(&event->memory.leader, &attr);
	attr.disabled = attr.enable_on_exec = attr.freq = attr.precise_ip = 0;
	attr.sample_period = 0;
	/* If it fails, so does its member, which is then explained. */
	*leader = open_at(event, &attr, perf_target, -1);
	return *leader < 0 ? NULL
			   : request->opened(request->context, AUXILIARY_EVENT, &attr, *leader);
}

struct error *event_set_open(const struct event_set_request *request,
			     const struct perf_target *perf_target)
{
	int group = 0, leader = -1;
	for (uint32_t i = 0; i < request->events->events.count; i++) {
		const struct event_spec *event = &request->events->events.items[i];
		struct perf_event_attr attr = event_attr(event);
		if ((perf_target->paced_only && !event_is_paced(event)) ||
		    !aim(request->pmus, perf_target, event, &attr))
			continue;
		if (!event->group || event->group != group)
			leader = -1;
		request->prepare(request->context, event, &attr);
		/* A member runs whenever its leader does. */
		if (leader >= 0)
			attr.disabled = attr.enable_on_exec = 0;
		TRY(open_auxiliary(request, perf_target, event, attr, &leader));
		int fd = open_at(event, &attr, perf_target, leader);
		if (fd < 0) {
			struct perf_target failed = *perf_target;
			failed.attempt.event = event;
			failed.attempt.in_group = leader >= 0;
			return perf_target_explain(&failed, errno);
		}
		TRY(request->opened(request->context, i, &attr, fd));
		group = event->group;
		leader = leader < 0 ? fd : leader;
	}
	return NULL;
}
