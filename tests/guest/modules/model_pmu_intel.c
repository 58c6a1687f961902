// SPDX-License-Identifier: GPL-2.0
/*
 * Skylake, Golden Cove (Sapphire Rapids and Alder Lake's P-cores) and Gracemont (its E-cores), from
 * arch/x86/events/intel/core.c and ds.c.
 */
#include "model_pmu.h"

/* X86_ALL_EVENT_FLAGS: edge, any, inv and cmask. */
#define FLAGS 0xffa40000ULL
#define CODE_MASK (FLAGS | 0xffff)

#define CYCLES_CODE 0x003c
#define INSTRUCTIONS_CODE 0x00c0
#define REF_PSEUDO_CODE 0x0300
#define REF_CODE 0x013c
#define UOPS_CODE 0x02c2
/* What intel_pebs_aliases_core2 and intel_pebs_aliases_precdist put in the place of cycles. */
#define TOTAL_CYCLES_CODE 0x108000c0
#define PREC_DIST_CYCLES_CODE 0x108001c0

/* The general counters. Skylake has four when Hyper-Threading is on. */
#define SKL_GENERAL 0x0f
#define GLC_GENERAL 0xff
#define GRT_GENERAL 0x3f

/* intel_perfmon_event_map; intel_pmu_ref_cycles_ext changes the last entry on later cores. */
#define GENERIC_CODES(reference_code)                                                              \
	{                                                                                          \
		[PERF_COUNT_HW_CPU_CYCLES] = CYCLES_CODE,                                          \
		[PERF_COUNT_HW_INSTRUCTIONS] = INSTRUCTIONS_CODE,                                  \
		[PERF_COUNT_HW_CACHE_REFERENCES] = 0x4f2e, [PERF_COUNT_HW_CACHE_MISSES] = 0x412e,  \
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0xc4, [PERF_COUNT_HW_BRANCH_MISSES] = 0xc5,  \
		[PERF_COUNT_HW_BUS_CYCLES] = REF_CODE,                                             \
		[PERF_COUNT_HW_REF_CPU_CYCLES] = reference_code,                                   \
	}

static const int skl_generic[PERF_COUNT_HW_MAX] = GENERIC_CODES(REF_PSEUDO_CODE);
static const int later_generic[PERF_COUNT_HW_MAX] = GENERIC_CODES(REF_CODE);

/* skl_hw_cache_event_ids */
static const cache_codes skl_cache = {
	[PERF_COUNT_HW_CACHE_L1D] = {{0x81d0, 0x151}, {0x82d0, 0}},
	[PERF_COUNT_HW_CACHE_L1I] = {{0, 0x283}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_LL] = {{0x1b7, 0x1b7}, {0x1b7, 0x1b7}},
	[PERF_COUNT_HW_CACHE_DTLB] = {{0x81d0, 0xe08}, {0x82d0, 0xe49}},
	[PERF_COUNT_HW_CACHE_ITLB] = {{0x2085, 0xe85}, {-1, -1}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_BPU] = {{0xc4, 0xc5}, {-1, -1}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_NODE] = {{0x1b7, 0x1b7}, {0x1b7, 0x1b7}},
};

/* glc_hw_cache_event_ids */
static const cache_codes glc_cache = {
	[PERF_COUNT_HW_CACHE_L1D] = {{0x81d0, 0xe124}, {0x82d0, 0}},
	[PERF_COUNT_HW_CACHE_L1I] = {{0, 0xe424}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_LL] = {{0x12a, 0x12a}, {0x12a, 0x12a}},
	[PERF_COUNT_HW_CACHE_DTLB] = {{0x81d0, 0xe12}, {0x82d0, 0xe13}},
	[PERF_COUNT_HW_CACHE_ITLB] = {{-1, 0xe11}, {-1, -1}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_BPU] = {{0x4c4, 0x4c5}, {-1, -1}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_NODE] = {{0x12a, 0x12a}},
};

/* glp_hw_cache_event_ids, as intel_pmu_init_grt changes it. */
static const cache_codes grt_cache = {
	[PERF_COUNT_HW_CACHE_L1D] = {{0x81d0, 0}, {0x82d0, 0}},
	[PERF_COUNT_HW_CACHE_L1I] = {{0x380, 0x280}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_LL] = {{0x1b7, 0x1b7}, {0x1b7, 0x1b7}},
	[PERF_COUNT_HW_CACHE_DTLB] = {{0x81d0, 0xe08}, {0x82d0, 0xe49}},
	[PERF_COUNT_HW_CACHE_ITLB] = {{-1, 0x481}, {-1, -1}, {-1, -1}},
	[PERF_COUNT_HW_CACHE_BPU] = {{0xc4, 0xc5}, {-1, -1}, {-1, -1}},
};

static enum quantity quantity_of(u64 code)
{
	if (code == TOTAL_CYCLES_CODE || code == PREC_DIST_CYCLES_CODE)
		return CYCLES;
	switch (code & 0xffff) {
	case CYCLES_CODE:
		return CYCLES;
	case REF_PSEUDO_CODE:
	case REF_CODE:
		return REFERENCE_CYCLES;
	case INSTRUCTIONS_CODE:
	case 0x0100:
	case 0x01c0:
	case 0x00c2:
	case UOPS_CODE:
		return INSTRUCTIONS;
	case 0x00c4:
	case 0x04c4:
		return BRANCHES;
	case 0x4f2e:
	case 0xff24:
	case 0x81d0:
	case 0x82d0:
	case 0x83d0:
		return CACHE_REFERENCES;
	case 0x412e:
	case 0x3f24:
	case 0xe124:
	case 0x0151:
		return CACHE_MISSES;
	default:
		return OTHER_EVENTS;
	}
}

/* intel_pmu_freq_start_period */
static void set_first_period(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u64 per_second = 64 * 4000;

	if (attr->type == PERF_TYPE_HW_CACHE)
		per_second = 25000000;
	if (attr->type == PERF_TYPE_HARDWARE) {
		switch (attr->config) {
		case PERF_COUNT_HW_CACHE_REFERENCES:
		case PERF_COUNT_HW_CACHE_MISSES:
			per_second = 25000000;
			break;
		case PERF_COUNT_HW_BRANCH_INSTRUCTIONS:
		case PERF_COUNT_HW_BRANCH_MISSES:
			per_second = 125000000;
			break;
		default:
			per_second = 500000000;
		}
	}
	event->hw.sample_period = max(DIV_ROUND_UP_ULL(per_second, attr->sample_freq) - 1, 1ULL);
	event->hw.last_period = event->hw.sample_period;
	local64_set(&event->hw.period_left, event->hw.sample_period);
}

/* x86_pmu_hw_config and intel_pmu_hw_config */
static int find_code(struct perf_event *event, const int *generic, const cache_codes *cache,
		     u64 *code)
{
	int error;

	if (!x86_takes_type(event))
		return -ENOENT;
	if (event->attr.precise_ip && !is_sampling_event(event))
		return -EINVAL;
	error = x86_event_code(event, generic, cache, code);
	if (error)
		return error;
	*code &= CODE_MASK;
	if (event->attr.freq && event->attr.sample_freq)
		set_first_period(event);
	return 0;
}

/*
 * The FIXED_EVENT_CONSTRAINTs that all three share. intel_pmu_check_event_constraints adds the
 * general counters, except for a pseudo-encoding.
 */
static u64 with_fixed_counters(u64 code, u64 general)
{
	if (code == INSTRUCTIONS_CODE)
		return general | FIXED(0);
	if (code == CYCLES_CODE)
		return general | FIXED(1);
	return code == REF_PSEUDO_CODE ? FIXED(2) : general;
}

/* intel_skl_pebs_event_constraints: any event without flags is accepted, on a general counter. */
static u64 skl_pebs_counters(u64 code)
{
	if (code == 0x01c0 || code == PREC_DIST_CYCLES_CODE)
		return BIT(1);
	return code == TOTAL_CYCLES_CODE || !(code & FLAGS) ? SKL_GENERAL : 0;
}

/* The event selects that have a PEBS entry in tools/perf/pmu-events/arch/x86/skylakex. */
static bool skl_makes_records(u64 code)
{
	switch (code & 0xff) {
	case 0xc0:
	case 0xc4 ... 0xc6:
	case 0xc8 ... 0xc9:
	case 0xcd:
	case 0xd0 ... 0xd4:
		return true;
	default:
		return false;
	}
}

static int configure_skylake(struct perf_event *event, struct counter *counter)
{
	int precision = event->attr.precise_ip;
	u64 code;
	int error = find_code(event, skl_generic, &skl_cache, &code);

	if (error)
		return error;
	/* CPU_CLK_UNHALTED.REF_XCLK */
	counter->quantity = code == REF_CODE ? CRYSTAL_CYCLES : quantity_of(code);
	if (!precision) {
		/* intel_skl_event_constraints */
		counter->allowed = code == 0x01c0 ? BIT(1) : with_fixed_counters(code, SKL_GENERAL);
		return 0;
	}
	/* intel_pebs_aliases_skl */
	if (code == CYCLES_CODE)
		code = precision == 3 ? PREC_DIST_CYCLES_CODE : TOTAL_CYCLES_CODE;
	counter->allowed = skl_pebs_counters(code);
	/* intel_pmu_pebs_enable turns the overflow interrupt off, so no record means no sample. */
	counter->capture = skl_makes_records(code) ? CAPTURE_FIXED_PEBS : CAPTURE_NOTHING;
	/* A pseudo-encoding means nothing to a general counter. */
	if (code == REF_PSEUDO_CODE)
		counter->quantity = NOTHING;
	return 0;
}

/* intel_glc_pebs_event_constraints, and then intel_glc_event_constraints */
static u64 glc_counters(u64 code, bool is_precise)
{
	u8 select = code;

	if (is_precise && !(code & FLAGS) && (select == 0xc0 || code == 0x01cd))
		return 0xfe;
	if (code == 0x0100)
		return FIXED(0);
	if (code == 0x0400)
		return FIXED(3);
	if (code == REF_CODE)
		return GLC_GENERAL | FIXED(2);
	switch (code & 0xffff) {
	case 0x01a3:
	case 0x02a3:
	case 0x08a3:
		return 0xf;
	case 0x04a4:
	case 0x08a4:
	case 0x02cd:
		return 0x1;
	}
	if (select == 0xce)
		return 0x1;
	if ((select && select < 0x90 && select != 0x2e && select != 0x3c) || select >> 4 == 0xd)
		return 0xf;
	return with_fixed_counters(code, GLC_GENERAL);
}

/* PMU_FL_PEBS_ALL: every event makes records. glc_limit_period bounds the period. */
static int use_adaptive_pebs(const struct perf_event_attr *attr, struct counter *counter)
{
	if (attr->precise_ip)
		counter->capture = CAPTURE_ADAPTIVE_PEBS;
	return attr->precise_ip == 3 && !attr->freq && attr->sample_period < 128 ? -EINVAL : 0;
}

static int configure_golden_cove(struct perf_event *event, struct counter *counter)
{
	u64 code;
	int error =
		find_code(event, later_generic, &glc_cache, &code) ?: memory_check_leader(event);

	if (error)
		return error;
	counter->quantity = quantity_of(code);
	counter->allowed = glc_counters(code, event->attr.precise_ip);
	/* icl_get_event_constraints and glc_get_event_constraints */
	if (event->attr.precise_ip == 3)
		counter->allowed = code == INSTRUCTIONS_CODE ? FIXED(0) : counter->allowed & BIT(0);
	return use_adaptive_pebs(&event->attr, counter);
}

static int configure_gracemont(struct perf_event *event, struct counter *counter)
{
	u64 code;
	int error = find_code(event, later_generic, &grt_cache, &code);

	if (error)
		return error;
	/* Here this code is UOPS_RETIRED.X87. */
	counter->quantity = code == UOPS_CODE ? RARE_EVENTS : quantity_of(code);
	/* intel_grt_event_constraints */
	counter->allowed =
		code == REF_CODE ? GRT_GENERAL | FIXED(2) : with_fixed_counters(code, GRT_GENERAL);
	/* tnt_get_event_constraints */
	if (event->attr.precise_ip == 3)
		counter->allowed = code == INSTRUCTIONS_CODE ? FIXED(0) | BIT(0) : BIT(0);
	return use_adaptive_pebs(&event->attr, counter);
}

/* clang-format off */
#define SHARED_FORMAT \
	{"event", "config:0-7"}, \
	{"umask", "config:8-15"}, \
	{"edge", "config:18"}, \
	{"pc", "config:19"}, \
	{"inv", "config:23"}, \
	{"cmask", "config:24-31"}, \
	{"offcore_rsp", "config1:0-63"}, \
	{"ldlat", "config1:0-15"}

#define SHARED_EVENTS \
	{"cpu-cycles", "event=0x3c"}, \
	{"instructions", "event=0xc0"}, \
	{"cache-references", "event=0x2e,umask=0x4f"}, \
	{"cache-misses", "event=0x2e,umask=0x41"}, \
	{"branch-instructions", "event=0xc4"}, \
	{"branch-misses", "event=0xc5"}, \
	{"bus-cycles", "event=0x3c,umask=0x01"}
/* clang-format on */

static const struct sysfs_file skl_format[] = {
	SHARED_FORMAT, {"any", "config:21"}, {"frontend", "config1:0-23"}, {}};
static const struct sysfs_file glc_format[] = {SHARED_FORMAT, {"frontend", "config1:0-23"}, {}};
static const struct sysfs_file grt_format[] = {SHARED_FORMAT, {}};

static const struct sysfs_file skl_events[] = {
	SHARED_EVENTS,
	{"ref-cycles", "event=0x00,umask=0x03"},
	{"mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
	{"mem-stores", "event=0xd0,umask=0x82"},
	{"topdown-total-slots", "event=0x3c,umask=0x0,any=1"},
	{"topdown-total-slots.scale", "2"},
	{"topdown-slots-issued", "event=0xe,umask=0x1"},
	{"topdown-slots-retired", "event=0xc2,umask=0x2"},
	{"topdown-fetch-bubbles", "event=0x9c,umask=0x1"},
	{"topdown-recovery-bubbles", "event=0xd,umask=0x3,cmask=1,any=1"},
	{"topdown-recovery-bubbles.scale", "2"},
	{},
};

static const struct sysfs_file glc_events[] = {
	SHARED_EVENTS,
	{"slots", "event=0x00,umask=0x4"},
	{"topdown-retiring", "event=0x00,umask=0x80"},
	{"topdown-bad-spec", "event=0x00,umask=0x81"},
	{"topdown-fe-bound", "event=0x00,umask=0x82"},
	{"topdown-be-bound", "event=0x00,umask=0x83"},
	{"ref-cycles", "event=0x3c,umask=0x01"},
	{"mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
	{"mem-stores", "event=0xcd,umask=0x2"},
	{"mem-loads-aux", "event=0x03,umask=0x82"},
	{},
};

static const struct sysfs_file grt_events[] = {
	SHARED_EVENTS,
	{"topdown-retiring", "event=0xc2,umask=0x0"},
	{"topdown-bad-spec", "event=0x73,umask=0x0"},
	{"topdown-fe-bound", "event=0x71,umask=0x0"},
	{"topdown-be-bound", "event=0x74,umask=0x0"},
	{"ref-cycles", "event=0x3c,umask=0x01"},
	{"mem-loads", "event=0xd0,umask=0x5,ldlat=3"},
	{"mem-stores", "event=0xd0,umask=0x6"},
	{},
};

#define CAPS(name) ((const struct sysfs_file[]){{"max_precise", "3"}, {"pmu_name", name}, {}})

const struct pmu_rules skylake_rules = {
	.name = "cpu",
	.has_raw_type = true,
	.watchdog_allowed = SKL_GENERAL | FIXED(1),
	.files = {skl_format, skl_events, CAPS("skylake")},
	.configure = configure_skylake,
};

const struct pmu_rules sapphire_rapids_rules = {
	.name = "cpu",
	.has_raw_type = true,
	.watchdog_allowed = GLC_GENERAL | FIXED(1),
	.files = {glc_format, glc_events, CAPS("sapphire_rapids")},
	.configure = configure_golden_cove,
};

/* init_hw_perf_events gives the raw type to the P-cores. */
const struct pmu_rules p_core_rules = {
	.name = "cpu_core",
	.has_raw_type = true,
	.lists_cpus = true,
	.cpus = FIRST_HALF,
	.watchdog_allowed = GLC_GENERAL | FIXED(1),
	.files = {glc_format, glc_events, CAPS("alderlake_hybrid")},
	.configure = configure_golden_cove,
};

const struct pmu_rules e_core_rules = {
	.name = "cpu_atom",
	.lists_cpus = true,
	.cpus = SECOND_HALF,
	.watchdog_allowed = GRT_GENERAL | FIXED(1),
	.files = {grt_format, grt_events, CAPS("alderlake_hybrid")},
	.configure = configure_gracemont,
};
