// SPDX-License-Identifier: GPL-2.0
/* The callbacks of a core PMU: opening events, giving them counters, and counting. */
#include <linux/module.h>
#include <linux/slab.h>

#include "model_pmu.h"

enum {
	BROKEN_COUNT_FACTOR = 8
};

/* Events that want counters at the same time, each as the set that it may use. */
struct demand {
	u64 allowed[MAX_COUNTERS];
	int count;
};

static struct model_pmu pmus[2];
static int pmu_count;

static struct model_pmu *model_of(struct pmu *pmu)
{
	return container_of(pmu, struct model_pmu, pmu);
}

static void demand_add(struct demand *demand, u64 allowed)
{
	if (demand->count < MAX_COUNTERS)
		demand->allowed[demand->count] = allowed;
	demand->count++;
}

/* __perf_sched_find_counter: a fixed counter if there is one, or else the lowest. */
static bool take_counter(u64 allowed, u64 *used)
{
	u64 free = allowed & ~*used;

	if (free >= FIXED(0))
		free &= ~(FIXED(0) - 1);
	*used |= free & -free;
	return free;
}

/*
 * perf_assign_events places the most constrained events first. m1_pmu_get_event_idx places events
 * as they come.
 */
static bool demand_fits(const struct demand *demand, const struct pmu_rules *rules)
{
	u64 used = 0;

	if (demand->count > MAX_COUNTERS)
		return false;
	for (int weight = 0; weight <= MAX_COUNTERS; weight++) {
		for (int i = 0; i < demand->count; i++) {
			u64 allowed = demand->allowed[i];

			if ((rules->is_first_fit ? 0 : hweight64(allowed)) == weight &&
			    !take_counter(allowed, &used))
				return false;
		}
	}
	return true;
}

static void demand_add_event(struct demand *demand, struct perf_event *event, struct pmu *pmu)
{
	if (event->pmu == pmu)
		demand_add(demand, ((struct counter *)event->pmu_private)->allowed);
}

/* validate_event and validate_group try an empty PMU, whatever else is using the real one. */
static int validate_group(struct perf_event *event, const struct counter *counter)
{
	struct perf_event *leader = event->group_leader, *sibling;
	struct demand demand = {};

	if (leader != event) {
		/* Linux 6.1 itself lets a group span the two PMUs of a hybrid CPU. */
		if (leader->pmu != event->pmu && !is_software_event(leader))
			return -EINVAL;
		demand_add_event(&demand, leader, event->pmu);
		for_each_sibling_event(sibling, leader)
		{
			/* collect_events overlooks disabled siblings. */
			if (sibling->state > PERF_EVENT_STATE_OFF)
				demand_add_event(&demand, sibling, event->pmu);
		}
	}
	demand_add(&demand, counter->allowed);
	return demand_fits(&demand, model_of(event->pmu)->rules) ? 0 : -EINVAL;
}

/* x86_pmu_hw_config and intel_set_masks. The model's guests run only in their kernel mode. */
static unsigned int counted_modes(const struct perf_event_attr *attr, enum capture capture)
{
	bool is_pebs = attr->precise_ip && capture != CAPTURE_INTERRUPT && capture != CAPTURE_IBS;
	unsigned int modes = 0;

	if (!attr->exclude_host && !attr->exclude_user)
		modes |= BIT(MODE_USER);
	if (!attr->exclude_host && !attr->exclude_kernel)
		modes |= BIT(MODE_KERNEL);
	/* intel_guest_get_msrs turns PEBS counters off inside a guest. */
	if (!attr->exclude_guest && !attr->exclude_kernel && !is_pebs)
		modes |= BIT(MODE_GUEST);
	return modes;
}

static void apply_fault(struct counter *counter)
{
	bool is_precise = counter->capture != CAPTURE_INTERRUPT;

	if (model_fault == FAULT_COUNT)
		counter->rate /= BROKEN_COUNT_FACTOR;
	if (model_fault == FAULT_SILENT || (model_fault == FAULT_PRECISE && is_precise))
		counter->capture = CAPTURE_NOTHING;
}

static void model_destroy(struct perf_event *event)
{
	kfree(event->pmu_private);
}

static int model_event_init(struct perf_event *event)
{
	struct model_pmu *pmu = model_of(event->pmu);
	struct counter counter = {.event = event};
	int error;

	/* x86_pmu_event_init and armpmu_event_init */
	if (event->cpu >= 0 && !cpumask_test_cpu(event->cpu, &pmu->cpus))
		return -ENOENT;
	error = pmu->rules->configure(event, &counter)
			?: slots_configure(pmu->rules, event, &counter);
	if (error)
		return error;
	error = branches_check(pmu->rules, event);
	if (error)
		return error;
	error = validate_group(event, &counter) ?: kernel_hold_for_task(event->hw.target);
	if (error)
		return error;
	memory_configure(event, &counter);
	counter.modes = counted_modes(&event->attr, counter.capture);
	counter.rate = clock_rate_of(counter.quantity);
	apply_fault(&counter);
	if (!is_sampling_event(event))
		counter.capture = CAPTURE_NOTHING;
	event->pmu_private = kmemdup(&counter, sizeof(counter), GFP_KERNEL);
	if (!event->pmu_private)
		return -ENOMEM;
	event->destroy = model_destroy;
	return 0;
}

void counter_update(struct model_cpu *cpu, struct counter *counter)
{
	u64 now = clock_read(cpu, counter->modes);
	u64 before = mul_u64_u32_shr(counter->counted_ns, counter->rate, RATE_SHIFT), added;

	counter->counted_ns += now - counter->clock_ns;
	counter->clock_ns = now;
	added = mul_u64_u32_shr(counter->counted_ns, counter->rate, RATE_SHIFT) - before;
	local64_add(added, &counter->event->count);
	local64_sub(added, &counter->event->hw.period_left);
	/* Zero is how the perf core asks for a new period; see model_start. */
	if (added && !local64_read(&counter->event->hw.period_left))
		local64_dec(&counter->event->hw.period_left);
}

static void model_read(struct perf_event *event)
{
	struct counter *counter = event->pmu_private;

	if (counter->is_running)
		counter_update(this_cpu_ptr(&model_cpus), counter);
}

static void model_start(struct perf_event *event, int flags)
{
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);
	struct counter *counter = event->pmu_private;
	struct hw_perf_event *hw = &event->hw;

	/* Below zero, an overflow is still waiting for its interrupt. */
	if (!local64_read(&hw->period_left)) {
		local64_set(&hw->period_left, hw->sample_period);
		hw->last_period = hw->sample_period;
	}
	hw->state = 0;
	slots_set_rate(counter);
	counter->is_running = true;
	counter->clock_ns = clock_read(cpu, counter->modes);
	cpu->armed_modes = 0;
	overflow_arm(cpu, cpu->mode);
}

static void model_stop(struct perf_event *event, int flags)
{
	struct counter *counter = event->pmu_private;

	model_read(event);
	counter->is_running = false;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

/* x86_pmu_add assigns all counters afresh. The watchdog's event is pinned, so it is there first. */
static int model_add(struct perf_event *event, int flags)
{
	const struct pmu_rules *rules = model_of(event->pmu)->rules;
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);
	struct counter *counter = event->pmu_private, *other;
	struct demand demand = {};

	if (model_watchdog && rules->watchdog_allowed)
		demand_add(&demand, rules->watchdog_allowed);
	list_for_each_entry(other, &cpu->counters, link)
		demand_add_event(&demand, other->event, event->pmu);
	demand_add(&demand, counter->allowed);
	if (!demand_fits(&demand, rules))
		return -EAGAIN;
	list_add_tail(&counter->link, &cpu->counters);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		model_start(event, PERF_EF_RELOAD);
	perf_event_update_userpage(event);
	return 0;
}

static void model_del(struct perf_event *event, int flags)
{
	struct counter *counter = event->pmu_private;

	model_stop(event, PERF_EF_UPDATE);
	counter->is_skidding = false;
	list_del(&counter->link);
	perf_event_update_userpage(event);
}

/* x86_pmu_disable stops all counters, so a group that fails to fit has counted nothing. */
static void model_disable(struct pmu *pmu)
{
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);

	clock_set_mode(cpu, cpu->mode);
	cpu->disable_depth++;
}

static void model_enable(struct pmu *pmu)
{
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);

	clock_set_mode(cpu, cpu->mode);
	cpu->disable_depth--;
	overflow_arm(cpu, cpu->mode);
}

/* intel_pmu_filter: a task's event runs only while the task is on that kind of core. */
#if HAS_PMU_CONTEXTS
static bool model_filter(struct pmu *pmu, int cpu)
{
	return !cpumask_test_cpu(cpu, &model_of(pmu)->cpus);
}
#else
static int model_filter_match(struct perf_event *event)
{
	return cpumask_test_cpu(smp_processor_id(), &model_of(event->pmu)->cpus);
}
#endif

static void describe(struct pmu *pmu, const struct pmu_rules *rules)
{
	*pmu = (struct pmu){
		.module = THIS_MODULE,
		.task_ctx_nr = perf_hw_context,
		.event_init = model_event_init,
		.add = model_add,
		.del = model_del,
		.start = model_start,
		.stop = model_stop,
		.read = model_read,
		.pmu_disable = model_disable,
		.pmu_enable = model_enable,
	};
	if (rules->lists_cpus)
		pmu->capabilities |= PERF_PMU_CAP_EXTENDED_HW_TYPE;
	/* perf_ibs_op; perf_try_init_event does the refusing. */
	if (rules->is_ibs)
		pmu->capabilities |= PERF_PMU_CAP_NO_EXCLUDE;
#if HAS_PMU_CONTEXTS
	pmu->filter = model_filter;
#else
	pmu->filter_match = model_filter_match;
	/* Without this, only the first hardware PMU since boot may count tasks. */
	pmu->capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
	/* A task has one hardware context here, so IBS can only watch whole CPUs. */
	if (rules->is_ibs)
		pmu->task_ctx_nr = perf_invalid_context;
#endif
}

int core_register(const struct pmu_rules *rules)
{
	struct model_pmu *pmu = &pmus[pmu_count];
	unsigned int half = DIV_ROUND_UP(num_present_cpus(), 2), cpu;
	int error;

	for_each_present_cpu(cpu)
	{
		if (rules->cpus == ALL_CPUS || (rules->cpus == FIRST_HALF) == (cpu < half))
			cpumask_set_cpu(cpu, &pmu->cpus);
	}
	if (cpumask_empty(&pmu->cpus)) {
		pr_err("model_pmu: no CPU is left for %s\n", rules->name);
		return -ENODEV;
	}
	pmu->rules = rules;
	describe(&pmu->pmu, rules);
	error = sysfs_register_pmu(&pmu->pmu, rules->name, rules->has_raw_type ? PERF_TYPE_RAW : -1,
				   &rules->files, rules->lists_cpus ? "cpus" : NULL, &pmu->cpus);
	if (!error)
		pmu_count++;
	return error;
}

void core_unregister_all(void)
{
	while (pmu_count)
		sysfs_unregister_pmu(&pmus[--pmu_count].pmu);
}

int core_type_of(const struct pmu_rules *rules)
{
	return pmus[pmus[0].rules == rules ? 0 : 1].pmu.type;
}
