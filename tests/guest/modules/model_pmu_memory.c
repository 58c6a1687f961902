// SPDX-License-Identifier: GPL-2.0
/*
 * Loads and stores, as PEBS load latency and IBS report them. The model knows two instructions,
 * "mov (%rdi),%rax" and "mov %rax,(%rdi)", and looks for them in the 16 aligned bytes that were
 * interrupted. doc/model-pmu.md has the rules.
 */
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "model_pmu.h"

#define P(field, value) PERF_MEM_S(field, value)
#define HIT(bit, number) (P(LVL, HIT) | P(LVL, bit) | P(LVLNUM, number))

enum {
	BLOCK_SIZE_IN_CODE = 16,
	LINE_BITS = 10,
	LATENCY_SPREAD = 9,
	HITM_LATENCY = 150
};

/* By the value that is loaded. The sources are from pebs_data_source. */
static const struct level {
	u64 source;
	u32 latency;
} levels[] = {
	{HIT(L1, L1), 32}, {HIT(LFB, LFB), 60},      {HIT(L2, L2), 40},
	{HIT(L3, L3), 80}, {HIT(LOC_RAM, RAM), 250},
};

/* The CPUs that have been seen to write each line, by physical address. */
static struct written_line {
	u64 line;
	unsigned long cpus;
} written[1 << LINE_BITS];

static u64 model_variable;

static u16 code_of(const struct perf_event *event)
{
	return event->attr.config;
}

static bool samples_loads(const struct perf_event *event)
{
	return code_of(event) == 0x01cd || code_of(event) == 0x05d0;
}

static bool samples_stores(const struct perf_event *event)
{
	return code_of(event) == 0x02cd || code_of(event) == 0x06d0 || code_of(event) == 0x82d0;
}

static bool is_auxiliary(const struct perf_event *event)
{
	return code_of(event) == 0x8203;
}

/* require_mem_loads_aux_event in intel_pmu_hw_config */
int memory_check_leader(struct perf_event *event)
{
	return code_of(event) == 0x01cd && event->attr.sample_type & PERF_SAMPLE_DATA_SRC &&
			       !is_auxiliary(event->group_leader)
		       ? -ENODATA
		       : 0;
}

void memory_configure(struct perf_event *event, struct counter *counter)
{
	if (is_auxiliary(event))
		counter->quantity = NOTHING;
	else if (samples_stores(event))
		counter->quantity = CACHE_REFERENCES;
	/* A new recording starts with clean caches. */
	if (event->attr.sample_type & PERF_SAMPLE_DATA_SRC && !event->parent)
		memset(written, 0, sizeof(written));
}

/* The address of that instruction in the interrupted block, or 0. */
static unsigned long find_instruction(struct pt_regs *regs, bool is_store)
{
	const u8 wanted[] = {0x48, is_store ? 0x89 : 0x8b, 0x07};
	unsigned long start = ALIGN_DOWN(regs->ip, BLOCK_SIZE_IN_CODE);
	u8 block[BLOCK_SIZE_IN_CODE];

	if (!user_mode(regs) || copy_from_user_nmi(block, (void __user *)start, sizeof(block)))
		return 0;
	for (int i = 0; i + sizeof(wanted) <= sizeof(block); i++) {
		if (!memcmp(block + i, wanted, sizeof(wanted)))
			return start + i;
	}
	return 0;
}

/* Notes a write, and says whether another CPU has written the line. */
static bool is_dirty_elsewhere(unsigned long address, bool writes)
{
	unsigned long self = BIT(smp_processor_id());
	struct written_line *entry;
	struct page *page;
	u64 line;

	if (!get_user_page_fast_only(address, 0, &page))
		return false;
	line = (PFN_PHYS(page_to_pfn(page)) + offset_in_page(address)) / 64;
	put_page(page);
	entry = &written[hash_64(line, LINE_BITS)];
	if (writes && entry->line != line)
		*entry = (struct written_line){.line = line};
	if (entry->line != line)
		return false;
	if (writes)
		entry->cpus |= self;
	return entry->cpus & ~self;
}

/* Code with neither instruction touches its stack, or in the kernel one of two variables too. */
static unsigned long usual_address(struct model_cpu *cpu, struct pt_regs *regs)
{
	const unsigned long places[] = {regs->sp, (unsigned long)&init_task.comm,
					(unsigned long)&model_variable};

	return places[user_mode(regs) ? 0 : model_random(cpu, ARRAY_SIZE(places))];
}

static void describe_access(struct perf_event *event, bool is_ibs, bool is_store,
			    struct pt_regs *regs, struct perf_sample_data *data)
{
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);
	unsigned long instruction = find_instruction(regs, is_store);
	struct level level = levels[0];
	u64 snoop = is_ibs ? P(SNOOP, NA) : P(SNOOP, NONE), value;
	bool is_hitm = instruction && is_dirty_elsewhere(regs->di, find_instruction(regs, true));

	data->addr = instruction ? regs->di : usual_address(cpu, regs);
	if (instruction)
		regs->ip = instruction;
	if (instruction && !is_store &&
	    !copy_from_user_nmi(&value, (void __user *)regs->di, sizeof(value)) &&
	    value < ARRAY_SIZE(levels))
		level = levels[value];
	if (is_hitm && !is_store) {
		level = (struct level){HIT(L3, L3), HITM_LATENCY};
		snoop = P(SNOOP, HITM);
	}
	level.latency += model_random(cpu, LATENCY_SPREAD);
	/* perf_ibs_parse_ld_st_data times only loads that miss. */
	if (is_ibs && (is_store || level.source == levels[0].source))
		level.latency = 0;
	/* precise_datala_hsw has only the old bits, and no latency. */
	if (!is_ibs && code_of(event) == 0x82d0) {
		level = (struct level){P(LVL, HIT) | P(LVL, L1) | P(LVLNUM, NA), 0};
		snoop = P(SNOOP, NA);
	}
	data->data_src.val = (is_store ? P(OP, STORE) : P(OP, LOAD)) | level.source | snoop;
	data->weight.full = level.latency;
	/* adaptive PEBS and IBS give the instruction's own latency too. */
	if (event->attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT && level.latency)
		data->weight.var2_w = level.latency + 5;
	data->sample_flags |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE;
}

void memory_fill_sample(struct perf_event *event, struct pt_regs *regs,
			struct perf_sample_data *data)
{
	const struct counter *counter = event->pmu_private;
	bool is_store = samples_stores(event);

	if (!(event->attr.sample_type & PERF_SAMPLE_DATA_SRC) ||
	    counter->capture == CAPTURE_INTERRUPT)
		return;
	if (counter->capture == CAPTURE_IBS) {
		/* Of four micro-ops, one is the loop's load and one its store, if it has them. */
		u32 choice = model_random(this_cpu_ptr(&model_cpus), 4);

		is_store = choice == 1;
		if (choice > 1 || (user_mode(regs) && !find_instruction(regs, is_store)))
			return;
	} else if (!is_store && !samples_loads(event)) {
		return;
	}
	describe_access(event, counter->capture == CAPTURE_IBS, is_store, regs, data);
}
