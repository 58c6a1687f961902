// SPDX-License-Identifier: GPL-2.0
/* The M1's performance cores, from drivers/perf/apple_m1_cpu_pmu.c and arm_pmu.c. */
#include "model_pmu.h"

#define CYCLES_CODE 0x02
#define INSTRUCTIONS_CODE 0x8c
#define ANY_BUT_0_1 0x3fc

/* armpmu_map_event, with m1_pmu_perf_map and no table of cache events. */
static int event_code(const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == event->pmu->type || attr->type == PERF_TYPE_RAW)
		return attr->config & 0xff;
	if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)
		return CYCLES_CODE;
	if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_INSTRUCTIONS)
		return INSTRUCTIONS_CODE;
	return -ENOENT;
}

/* m1_pmu_event_affinity */
static u64 allowed_counters(int code)
{
	switch (code) {
	case CYCLES_CODE:
		return ANY_BUT_0_1 | BIT(0);
	case INSTRUCTIONS_CODE:
		return BIT(7) | BIT(1);
	case 0x01:
	case 0x96 ... 0x97:
	case 0x9a ... 0x9b:
		return BIT(7);
	case 0x8d ... 0x90:
	case 0x93 ... 0x95:
	case 0x98 ... 0x99:
	case 0x9c:
	case 0xbf ... 0xc1:
	case 0xc4 ... 0xc6:
	case 0xc8:
	case 0xca ... 0xcb:
		return BIT(5) | BIT(6) | BIT(7);
	default:
		return ANY_BUT_0_1;
	}
}

static enum quantity quantity_of(int code)
{
	switch (code) {
	case CYCLES_CODE:
		return CYCLES;
	case 0x01:
	case INSTRUCTIONS_CODE:
		return INSTRUCTIONS;
	case 0x8d:
		return BRANCHES;
	case 0xa3:
		return CACHE_MISSES;
	default:
		return OTHER_EVENTS;
	}
}

/* __hw_perf_event_init never looks at precise_ip, so every level opens and none is exact. */
static int configure(struct perf_event *event, struct counter *counter)
{
	int code = event_code(event);

	if (code < 0)
		return code;
	/* m1_pmu_set_event_filter */
	if (!event->attr.exclude_guest)
		return -EOPNOTSUPP;
	counter->allowed = allowed_counters(code);
	counter->quantity = quantity_of(code);
	return 0;
}

static const struct sysfs_file format[] = {{"event", "config:0-7"}, {}};

static const struct sysfs_file events[] = {
	{"cycles", "event=0x0002"},
	{"instructions", "event=0x008c"},
	{},
};

const struct pmu_rules apple_rules = {
	.name = "apple_firestorm_pmu",
	.lists_cpus = true,
	.is_first_fit = true,
	.skids_across_modes = true,
	.watchdog_allowed = ANY_BUT_0_1 | BIT(0),
	.files = {format, events},
	.configure = configure,
};
