// SPDX-License-Identifier: GPL-2.0
/* A PMU of the whole package, with the rules of rapl_pmu_event_init and counts that follow time. */
#include <linux/module.h>

#include "model_pmu.h"

#define PACKAGE_CPU 0
#define WATTS 10
#define ENERGY 0x02ULL
/* event=0x1a5, whose ninth bit lies in the field's second range. */
#define READS (0xa5 | 1ULL << 32)
#define CHANNELS_MASK 0xffULL

static const struct sysfs_files files = {
	.format =
		(const struct sysfs_file[]){
			{"event", "config:0-7,32-35"},
			{"channels", "config1:0-7"},
			{},
		},
	.events =
		(const struct sysfs_file[]){
			{"energy-pkg", "event=0x02"},
			{"energy-pkg.scale", "2.3283064365386962890625e-10"},
			{"energy-pkg.unit", "Joules"},
			{"reads", "event=0x1a5,channels=4"},
			{},
		},
};

/* Energy is in units of 2^-32 J. Each channel makes one read in a microsecond. */
static u64 read_hardware(const struct perf_event *event)
{
	u64 per_second = event->attr.config == ENERGY ? (u64)WATTS << 32
						      : event->attr.config1 * USEC_PER_SEC;

	return mul_u64_u64_div_u64(ktime_get_ns(), per_second, NSEC_PER_SEC);
}

static int uncore_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type != event->pmu->type)
		return -ENOENT;
	if (event->cpu < 0 || attr->sample_period)
		return -EINVAL;
	if ((attr->config != ENERGY && attr->config != READS) || attr->config1 & ~CHANNELS_MASK)
		return -EINVAL;
	/* Any CPU opens the same counter, so a tool that ignores the cpumask counts it repeatedly.
	 */
	event->cpu = PACKAGE_CPU;
	return 0;
}

static void uncore_read(struct perf_event *event)
{
	u64 now = read_hardware(event);

	if (!event->hw.state)
		local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void uncore_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, read_hardware(event));
	event->hw.state = 0;
}

static void uncore_stop(struct perf_event *event, int flags)
{
	uncore_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int uncore_add(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		uncore_start(event, flags);
	return 0;
}

static struct pmu uncore = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.capabilities = PERF_PMU_CAP_NO_EXCLUDE,
	.event_init = uncore_event_init,
	.add = uncore_add,
	.del = uncore_stop,
	.start = uncore_start,
	.stop = uncore_stop,
	.read = uncore_read,
};

int uncore_register(void)
{
	return sysfs_register_pmu(&uncore, "package", -1, &files, "cpumask",
				  cpumask_of(PACKAGE_CPU));
}

void uncore_unregister(void)
{
	sysfs_unregister_pmu(&uncore);
}
