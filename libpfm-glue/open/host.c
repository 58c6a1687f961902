/* Tries events on this machine, on each kind of core that it has. */
#include "libpfm-glue/open/host.h"

#include <sched.h>
#include <sys/syscall.h>

#include "lib/base/machine.h"

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
	      unsigned long flags)
{
	/* The kernel may write to it. */
	struct perf_event_attr copy = *attr;
	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr dummy_event_attr(void)
{
	return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1,
					.exclude_hv = 1};
}

static int try_for_real(const struct perf_host *host, const struct perf_event_attr *attrs,
			size_t count)
{
	int fds[count], cause = 0;
	size_t opened = 0;
	while (opened < count && !cause) {
		struct perf_event_attr attr = attrs[opened];
		attr.disabled = !opened;
		int fd = perf_open(&attr, host->whole_cpus ? -1 : 0, host->cpu,
				   opened ? fds[0] : -1, 0);
		if (fd >= 0)
			fds[opened++] = fd;
		else
			cause = errno;
	}
	while (opened)
		close(fds[--opened]);
	return cause;
}

static enum trial_result sample_for_real(const struct perf_host *host,
					 const struct perf_event_attr *attr)
{
	return trial_sample(attr, host->cpu, host->whole_cpus);
}

struct perf_host perf_host_detect(const struct pmu_list *pmus, bool whole_cpus)
{
	struct cpu_info cpu;
	cpu_info_read(&cpu);
	int current = sched_getcpu();
	struct perf_host host = {
		.try_open = try_for_real,
		.try_sampling = sample_for_real,
		.pmus = pmus,
		.cpu = current < 0 ? 0 : current,
		.whole_cpus = whole_cpus,
		.may_run_guests = whole_cpus || !access("/dev/kvm", R_OK | W_OK),
		.mhz = cpu.mhz,
		.max_frequency = (uint64_t)kernel_setting("perf_event_max_sample_rate", 100000),
	};
	/* Other PMU drivers accept any precision and then ignore it. */
#if defined(__x86_64__) || defined(__i386__)
	host.max_precision = MAX_PRECISION;
#endif
	return host;
}

bool is_unsupported(int cause)
{
	return cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV || cause == ENXIO ||
	       cause == EINVAL;
}

/*
 * Steps through the kinds of core on which the event is tried, starting with *next at 0. *core is
 * NULL where the kind does not matter. A kind whose CPUs are all offline cannot be tried.
 */
static bool next_kind(const struct pmu_list *pmus, const struct event_spec *event, size_t *next,
		      const struct pmu **core)
{
	*core = NULL;
	if (pmus->core_count <= 1 || !event_is_of_core(pmus, event))
		return !(*next)++;
	while (*next < pmus->pmus.count) {
		*core = &pmus->pmus.items[(*next)++];
		if ((*core)->is_core && (*core)->cpus.count)
			return true;
	}
	return false;
}

static struct perf_host host_for(const struct perf_host *host, const struct event_spec *event,
				 const struct pmu *core)
{
	struct perf_host there = *host;
	const struct pmu *pmu = core ? core : pmu_of_type(host->pmus, event->code.type);
	if (pmu && pmu->cpus.count && !int_list_contains(&pmu->cpus, host->cpu))
		there.cpu = pmu->cpus.items[0];
	there.whole_cpus |= pmu_is_package_wide(host->pmus, event->code.type);
	return there;
}

struct perf_host host_with_leader(const struct perf_host *host, const struct event_list *list,
				  const struct event_spec *event)
{
	const struct event_spec *first = event;
	while (event->group && first > list->events.items && first[-1].group == event->group)
		first--;
	struct perf_host result = *host;
	result.leader = first == event ? NULL : first;
	return result;
}

/* Gives ENOENT if this kind of core has none of them. */
static int try_on(const struct perf_host *host, const struct pmu *core,
		  const struct event_spec *events, size_t count)
{
	struct perf_event_attr attrs[MAX_WRITTEN_EVENTS];
	size_t present = 0;
	for (size_t i = 0; i < count && present < ARRAY_LENGTH(attrs); i++) {
		attrs[present] = event_attr(&events[i]);
		present += pmu_aim(host->pmus, core, &events[i], &attrs[present]);
	}
	struct perf_host there = host_for(host, events, core);
	int cause = present ? host->try_open(&there, attrs, present) : ENOENT;
	/* intel_pmu_hw_config takes a top-down metric only behind slots, and mem-loads behind its
	 * auxiliary event. */
	if ((cause == EINVAL || cause == ENODATA) && count == 1 && host->leader)
		return try_on(host, core, (struct event_spec[]){*host->leader, *events}, 2);
	/*
	 * Before Linux 6.6 armpmu_event_init takes no extended type in the config, and goes by the
	 * CPU.
	 */
	bool has_changed = false;
	for (size_t i = 0; cause == ENOENT && i < present; i++)
		has_changed |= pmu_drop_extended_type(&attrs[i]);
	return has_changed ? host->try_open(&there, attrs, present) : cause;
}

int events_try(const struct perf_host *host, const struct event_spec *events, size_t count)
{
	int cause = 0;
	const struct pmu *core;
	for (size_t next = 0; !cause && next_kind(host->pmus, events, &next, &core);)
		cause = event_is_absent(events, core) ? 0 : try_on(host, core, events, count);
	return cause;
}

enum trial_result event_try_sampling(const struct perf_host *host, const struct event_spec *event)
{
	struct event_spec tried = *event;
	tried.period = event->min_period;
	tried.frequency = 0;
	tried.user = true;
	enum trial_result result = TRIAL_PASSED;
	const struct pmu *core;
	for (size_t next = 0; !result && next_kind(host->pmus, event, &next, &core);) {
		struct perf_event_attr attr = event_attr(&tried);
		struct perf_host there = host_for(host, event, core);
		if (pmu_aim(host->pmus, core, event, &attr))
			result = host->try_sampling(&there, &attr);
	}
	return result;
}

/* It opens if any kind of core has it. */
static int find_kinds(const struct perf_host *host, struct event_spec *event)
{
	event->absent_kinds = 0;
	uint32_t absent = 0;
	int cause = ENOENT;
	const struct pmu *core;
	for (size_t next = 0; next_kind(host->pmus, event, &next, &core);) {
		int here = try_on(host, core, event, 1);
		if (!core || (here && !is_unsupported(here)))
			return here;
		absent |= here ? 1U << core->core_index : 0;
		cause = cause && here != ENOENT ? here : cause;
	}
	event->absent_kinds = cause ? 0 : absent;
	return cause;
}

/* Apple's PMU cannot count in guests, and m1_pmu_set_event_filter wants to be told so. */
static int fit_guests(const struct perf_host *host, struct event_spec *event)
{
	int cause = find_kinds(host, event);
	if ((cause != EOPNOTSUPP && cause != EINVAL) || !event_is_hardware(event) ||
	    event->exclude_guest || event->exclude_host)
		return cause;
	event->exclude_guest = true;
	event->exclude_guest = !find_kinds(host, event);
	return event->exclude_guest ? 0 : cause;
}

int event_fit(const struct perf_host *host, struct event_spec *event)
{
	int cause = fit_guests(host, event);
	if ((cause != EACCES && cause != EPERM) || !event->kernel || !event->user ||
	    event_happens_only_in_kernel(event))
		return cause;
	event->kernel = false;
	int in_user_mode = fit_guests(host, event);
	/* A device's PMU cannot exclude a mode, nor can a breakpoint in the kernel. */
	event->kernel = is_unsupported(in_user_mode) && !event_is_of_core(host->pmus, event);
	return event->kernel ? cause : in_user_mode;
}
