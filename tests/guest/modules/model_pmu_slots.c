// SPDX-License-Identifier: GPL-2.0
/* The events of the top-down split, which share a core's slots in proportions that are known. */
#include <linux/module.h>

#include "model_pmu.h"

enum slot_part {
	NO_SLOTS,
	ALL_SLOTS,
	RETIRING,
	BAD_SPECULATION,
	FRONTEND,
	BACKEND,
	ISSUED,          /* retiring, and the wasted operations of bad speculation */
	RECOVERY_CYCLES, /* Skylake: the other fifth of bad speculation, halved for SMT */
	SIBLING_IDLE,    /* Skylake: the crystal's cycles, as the model has no second thread */
	DROPPED,
	FRONTEND_AND_DROPPED,
	BAD_LESS_DROPPED
};

#define SLOTS_CODE 0x0400
#define IS_METRIC(code) (((code) & ~0x700ULL) == 0x8000)

struct slot_event {
	u64 code;
	enum slot_part part;
};

/* In percent, by slot_mix. Mix 0 retires one slot a cycle, and the back end has the rest. */
static const struct mix {
	u32 retiring, bad_speculation, frontend;
} mixes[] = {{0, 5, 20}, {60, 10, 20}, {10, 5, 15}};

/* PERF_METRICS books dropped uops to the front end; perf's formula moves them back. */
enum {
	DROPPED_PERCENT = 2
};

static const struct slot_event skylake_events[] = {
	{0x010e, ISSUED},       {0x02c2, RETIRING},
	{0x019c, FRONTEND},     {0x0120030d, RECOVERY_CYCLES},
	{0x023c, SIBLING_IDLE}, {},
};

static const struct slot_event golden_cove_events[] = {
	{SLOTS_CODE, ALL_SLOTS},
	{0x8000, RETIRING},
	{0x8100, BAD_LESS_DROPPED},
	{0x8200, FRONTEND_AND_DROPPED},
	{0x8300, BACKEND},
	{0x02c2, RETIRING},
	{0x019c, FRONTEND_AND_DROPPED},
	{0x02a4, BACKEND},
	{0x10ad, DROPPED},
	{},
};

static const struct slot_event gracemont_events[] = {
	{0xc2, RETIRING}, {0x73, BAD_SPECULATION}, {0x71, FRONTEND}, {0x74, BACKEND}, {}};

/* Those of Zen 4, which a test reaches by replacing /proc/cpuinfo. */
static const struct slot_event zen_events[] = {
	{0xc1, RETIRING}, {0x07aa, ISSUED}, {0x1000001a0, FRONTEND}, {0x100001ea0, BACKEND}, {}};

static const struct core {
	const struct pmu_rules *rules;
	const struct slot_event *events;
	u32 width;
} cores[] = {
	{&skylake_rules, skylake_events, 4},
	{&sapphire_rapids_rules, golden_cove_events, 6},
	{&p_core_rules, golden_cove_events, 6},
	{&e_core_rules, gracemont_events, 5},
	{&zen_rules, zen_events, 6},
};

static unsigned int slot_mix;

static u32 rate_of(enum slot_part part, u32 width, bool has_recovery)
{
	const struct mix *mix = &mixes[READ_ONCE(slot_mix)];
	u32 all = clock_rate_of(CYCLES) * width, percent = all / 100;
	u32 retiring = mix->retiring ? mix->retiring * percent : clock_rate_of(INSTRUCTIONS);
	u32 bad = mix->bad_speculation * percent, frontend = mix->frontend * percent;
	u32 recovery = has_recovery ? bad / 5 : 0, dropped = DROPPED_PERCENT * percent;
	const u32 rates[] = {
		[ALL_SLOTS] = all,
		[RETIRING] = retiring,
		[BAD_SPECULATION] = bad,
		[FRONTEND] = frontend,
		[BACKEND] = all - min(all, retiring + bad + frontend),
		[ISSUED] = retiring + bad - recovery,
		[RECOVERY_CYCLES] = recovery / 2,
		[SIBLING_IDLE] = clock_rate_of(CRYSTAL_CYCLES),
		[DROPPED] = dropped,
		[FRONTEND_AND_DROPPED] = frontend + dropped,
		[BAD_LESS_DROPPED] = bad - dropped,
	};

	return rates[part];
}

void slots_set_rate(struct counter *counter)
{
	const struct core *core = &cores[counter->slot_core];

	if (counter->slot_part)
		counter->rate =
			rate_of(counter->slot_part, core->width, core->rules == &skylake_rules);
}

/* intel_pmu_hw_config: a metric cannot sample, and follows slots that do not sample either. */
static int configure_metric(struct perf_event *event, struct counter *counter)
{
	struct perf_event *leader = event->group_leader;

	if (is_sampling_event(event) || leader->attr.config != SLOTS_CODE ||
	    is_sampling_event(leader))
		return -EINVAL;
	/* INTEL_PMC_IDX_METRIC_BASE */
	counter->allowed = FIXED(16 + (event->attr.config >> 8 & 7));
	return 0;
}

int slots_configure(const struct pmu_rules *rules, struct perf_event *event,
		    struct counter *counter)
{
	for (int i = 0; i < ARRAY_SIZE(cores) && event->attr.type == event->pmu->type; i++) {
		const struct slot_event *known = cores[i].events;

		while (known->part && known->code != event->attr.config)
			known++;
		if (cores[i].rules != rules || !known->part)
			continue;
		counter->slot_part = known->part;
		counter->slot_core = i;
		return IS_METRIC(known->code) ? configure_metric(event, counter) : 0;
	}
	return 0;
}

/* A workload writes this as it enters a function. Other CPUs follow at their next switch. */
static int set_mix(const char *text, const struct kernel_param *parameter)
{
	unsigned int mix = text[0] - '0';
	struct model_cpu *cpu;
	struct counter *counter;
	unsigned long flags;

	if (mix >= ARRAY_SIZE(mixes))
		return -EINVAL;
	local_irq_save(flags);
	WRITE_ONCE(slot_mix, mix);
	cpu = this_cpu_ptr(&model_cpus);
	/* The list is not ready while the module's arguments are being read. */
	if (cpu->counters.next) {
		list_for_each_entry(counter, &cpu->counters, link)
		{
			if (counter->is_running)
				counter_update(cpu, counter);
			slots_set_rate(counter);
		}
		cpu->armed_modes = 0;
	}
	local_irq_restore(flags);
	return 0;
}

static const struct kernel_param_ops mix_ops = {.set = set_mix, .get = param_get_uint};
module_param_cb(slot_mix, &mix_ops, &slot_mix, 0644);
MODULE_PARM_DESC(slot_mix, "Which proportions the slots have: 0, 1 or 2");
