// SPDX-License-Identifier: GPL-2.0
/* Zen 2 and its IBS, from arch/x86/events/amd/core.c and ibs.c. */
#include "model_pmu.h"

#define ALL_COUNTERS 0x3f
#define EVENT_AND_UMASK 0xf0000ffffULL
#define EVENT_SELECT 0xf000000ffULL
#define CYCLES_CODE 0x76
#define UOPS_CODE 0xc1

/* amd_zen2_perfmon_event_map */
static const int generic[PERF_COUNT_HW_MAX] = {
	[PERF_COUNT_HW_CPU_CYCLES] = CYCLES_CODE,       [PERF_COUNT_HW_INSTRUCTIONS] = 0xc0,
	[PERF_COUNT_HW_CACHE_REFERENCES] = 0xff60,      [PERF_COUNT_HW_CACHE_MISSES] = 0x0964,
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0xc2,     [PERF_COUNT_HW_BRANCH_MISSES] = 0xc3,
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = 0xa9,
};

/* amd_hw_cache_event_ids_f17h */
static const cache_codes cache = {
	[PERF_COUNT_HW_CACHE_L1D] = {{0x40, 0xc860}, {0, 0}, {0xff5a, 0}},
	[PERF_COUNT_HW_CACHE_L1I] = {{0x80, 0x81}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_DTLB] = {{0xff45, 0xf045}},
	[PERF_COUNT_HW_CACHE_ITLB] = {{0x84, 0xff85}, {-1, -1}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_BPU] = {{0xc2, 0xc3}, {-1, -1}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_NODE] = {{0, 0}, {-1, -1}, {-1, -1}},
};

static enum quantity quantity_of(u64 code)
{
	switch (code & EVENT_SELECT) {
	case CYCLES_CODE:
		return CYCLES;
	case 0xc0:
	case UOPS_CODE:
		return INSTRUCTIONS;
	case 0xc2:
		return BRANCHES;
	case 0x40:
		return CACHE_REFERENCES;
	case 0x60:
		return (code & EVENT_AND_UMASK) == 0xff60 ? CACHE_REFERENCES : CACHE_MISSES;
	case 0x64:
		return CACHE_MISSES;
	default:
		return OTHER_EVENTS;
	}
}

/* forward_event_to_ibs and core_pmu_ibs_config. On ENOENT, perf_init_event tries the new type. */
static int forward_to_ibs(struct perf_event_attr *attr)
{
	bool is_raw = attr->type == PERF_TYPE_RAW;
	bool is_uops = is_raw && attr->config == UOPS_CODE;
	bool is_cycles = is_raw ? attr->config == CYCLES_CODE
				: attr->type == PERF_TYPE_HARDWARE &&
					  attr->config == PERF_COUNT_HW_CPU_CYCLES;

	if (attr->precise_ip > 2)
		return -EOPNOTSUPP;
	if (is_cycles || is_uops) {
		attr->type = core_type_of(&ibs_rules);
		attr->config = is_uops ? IBS_OP_CNT_CTL : 0;
	}
	return -ENOENT;
}

/* amd_pmu_hw_config */
static int configure_zen(struct perf_event *event, struct counter *counter)
{
	u64 code;
	int error;

	if (!x86_takes_type(event))
		return -ENOENT;
	if (event->attr.precise_ip)
		return forward_to_ibs(&event->attr);
	error = x86_event_code(event, generic, &cache, &code);
	if (error)
		return error;
	counter->allowed = ALL_COUNTERS;
	counter->quantity = quantity_of(code);
	return 0;
}

/* perf_ibs_init. One slot gives both perf_ibs_add's limit and the rule of its validate_group. */
static int configure_ibs(struct perf_event *event, struct counter *counter)
{
	struct perf_event_attr *attr = &event->attr;
	struct hw_perf_event *hw = &event->hw;
	u64 config_period = (attr->config & IBS_OP_MAX_CNT) << 4;

	if (attr->type != event->pmu->type)
		return -ENOENT;
	if (attr->config & ~(IBS_OP_MAX_CNT | IBS_OP_CNT_CTL))
		return -EINVAL;
	/* The period is in the attributes or in the config, and so IBS cannot merely count. */
	if (!hw->sample_period == !config_period)
		return -EINVAL;
	if (config_period)
		attr->sample_period = hw->sample_period = config_period;
	hw->last_period = hw->sample_period = max(hw->sample_period & ~0xfULL, 0x10ULL);
	local64_set(&hw->period_left, hw->sample_period);
	counter->allowed = 1;
	counter->quantity = attr->config & IBS_OP_CNT_CTL ? INSTRUCTIONS : CYCLES;
	counter->capture = CAPTURE_IBS;
	return 0;
}

static const struct sysfs_file zen_format[] = {
	{"event", "config:0-7,32-35"}, {"umask", "config:8-15"},  {"edge", "config:18"},
	{"inv", "config:23"},          {"cmask", "config:24-31"}, {},
};

static const struct sysfs_file zen_events[] = {
	{"cpu-cycles", "event=0x76"},
	{"instructions", "event=0xc0"},
	{"cache-references", "event=0x60,umask=0xff"},
	{"cache-misses", "event=0x64,umask=0x09"},
	{"branch-instructions", "event=0xc2"},
	{"branch-misses", "event=0xc3"},
	{"stalled-cycles-frontend", "event=0xa9"},
	{},
};

/* x86_pmu_max_precise knows only PEBS. */
static const struct sysfs_file zen_caps[] = {{"max_precise", "0"}, {}};

static const struct sysfs_file ibs_format[] = {{"cnt_ctl", "config:19"}, {}};

const struct pmu_rules zen_rules = {
	.name = "cpu",
	.has_raw_type = true,
	.skids_across_modes = true,
	.watchdog_allowed = ALL_COUNTERS,
	.files = {zen_format, zen_events, zen_caps},
	.configure = configure_zen,
};

const struct pmu_rules ibs_rules = {
	.name = "ibs_op",
	.is_ibs = true,
	.files = {ibs_format},
	.configure = configure_ibs,
};
