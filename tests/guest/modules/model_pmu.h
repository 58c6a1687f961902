/* SPDX-License-Identifier: GPL-2.0 */
/* A model of hardware PMUs, for a guest that has none. doc/model-pmu.md describes it. */
#ifndef MODEL_PMU_H
#define MODEL_PMU_H

#include <linux/hrtimer.h>
#include <linux/perf_event.h>
#include <linux/version.h>

/* Linux 6.2 gave each PMU its own part of a context, so that a task can use several. */
#define HAS_PMU_CONTEXTS (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0))

/* Rates are events per nanosecond, in fixed point. */
#define RATE_SHIFT 26
#define RATE(events, ns) ((u32)(((u64)(events) << RATE_SHIFT) / (ns)))

/* Sets of counters are numbered as in the x86 driver: fixed counters start at bit 32. */
#define FIXED(number) BIT_ULL(32 + (number))
#define MAX_COUNTERS 16

enum mode {
	MODE_NONE, /* Halted, or running the model itself. Nothing counts. */
	MODE_USER,
	MODE_KERNEL,
	MODE_GUEST,
	MODE_COUNT
};

/* What an event code measures. Each has a fixed rate. */
enum quantity {
	OTHER_EVENTS,
	CYCLES,
	REFERENCE_CYCLES,
	CRYSTAL_CYCLES,
	INSTRUCTIONS,
	BRANCHES,
	CACHE_REFERENCES,
	CACHE_MISSES,
	RARE_EVENTS,
	NOTHING
};

/* What an overflow yields. */
enum capture {
	CAPTURE_INTERRUPT,
	CAPTURE_FIXED_PEBS,
	CAPTURE_ADAPTIVE_PEBS,
	CAPTURE_IBS,
	CAPTURE_NOTHING
};

enum fault {
	FAULT_NONE,
	FAULT_COUNT,
	FAULT_SILENT,
	FAULT_BIASED,
	FAULT_PRECISE
};

/* The model's side of one perf_event. */
struct counter {
	struct perf_event *event;
	u64 allowed; /* The hardware counters that can hold it. */
	enum quantity quantity;
	enum capture capture;
	u32 rate;
	u8 slot_part, slot_core; /* For model_pmu_slots.c. */
	unsigned int modes;      /* A bit for each mode in which it counts. */

	struct list_head link;
	bool is_running;
	bool is_skidding;
	u64 clock_ns; /* The CPU's time in those modes at the last update. */
	u64 counted_ns;
	u64 samples;
	unsigned long highest_ip[2];
};

struct sysfs_file {
	const char *name, *text;
};

/* Each list ends with an empty entry, and may be NULL. */
struct sysfs_files {
	const struct sysfs_file *format, *events, *caps;
};

/* By cache; then reads, writes and prefetches; then accesses and misses. */
typedef int cache_codes[PERF_COUNT_HW_CACHE_MAX][PERF_COUNT_HW_CACHE_OP_MAX]
		       [PERF_COUNT_HW_CACHE_RESULT_MAX];

enum cpu_share {
	ALL_CPUS,
	FIRST_HALF,
	SECOND_HALF
};

/* One kind of PMU, as its driver presents it. */
struct pmu_rules {
	const char *name;
	bool has_raw_type;
	bool lists_cpus; /* It has a `cpus` file, and takes extended hardware types. */
	enum cpu_share cpus;
	bool is_ibs;
	bool is_first_fit; /* Events take counters in order of arrival, not by constraint. */
	bool skids_across_modes;
	u64 watchdog_allowed;
	struct sysfs_files files;
	/* Fills in allowed, quantity and capture, or returns the driver's error. */
	int (*configure)(struct perf_event *event, struct counter *counter);
};

struct model_pmu {
	struct pmu pmu;
	const struct pmu_rules *rules;
	struct cpumask cpus;
};

struct model_cpu {
	struct list_head counters;

	enum mode mode;
	u64 since_ns;
	u64 spent_ns[MODE_COUNT];
	int disable_depth;

	struct hrtimer timer;
	ktime_t expiry;
	unsigned int armed_modes; /* The timer is early enough for the counters of these modes. */
	bool is_sampling_guest;

	struct pt_regs record; /* The registers at a precise overflow. */
	unsigned int steps_left;
	bool is_skidding;
	bool has_trap_flag;
	u32 random;
};

DECLARE_PER_CPU(struct model_cpu, model_cpus);

/* From 0 to limit - 1. The sequence is the same at each load, so that runs repeat. */
static inline u32 model_random(struct model_cpu *cpu, u32 limit)
{
	cpu->random = cpu->random * 1664525 + 1013904223;
	return (u64)cpu->random * limit >> 32;
}

/* model_pmu_main.c */
extern unsigned int model_skid, model_mode_skid;
extern bool model_watchdog;
extern char model_vmm[TASK_COMM_LEN];
extern enum fault model_fault;

/* model_pmu_intel.c, model_pmu_amd.c and model_pmu_apple.c */
extern const struct pmu_rules skylake_rules, sapphire_rapids_rules, p_core_rules, e_core_rules;
extern const struct pmu_rules zen_rules, ibs_rules, apple_rules;

/* model_pmu_x86.c */
bool x86_takes_type(const struct perf_event *event);
int x86_event_code(struct perf_event *event, const int *generic, const cache_codes *cache,
		   u64 *code);

/* model_pmu_core.c */
int core_register(const struct pmu_rules *rules);
void core_unregister_all(void);
int core_type_of(const struct pmu_rules *rules);
void counter_update(struct model_cpu *cpu, struct counter *counter);

/* model_pmu_clock.c */
extern bool clock_is_exact;
void clock_calibrate(void);
u32 clock_rate_of(enum quantity quantity);
void clock_set_mode(struct model_cpu *cpu, enum mode mode);
bool clock_backdate_interrupt(struct model_cpu *cpu);
void clock_discard(struct model_cpu *cpu);
u64 clock_read(struct model_cpu *cpu, unsigned int modes);

/* model_pmu_modes.c */
int modes_start(void);
void modes_stop(void);
enum mode mode_of(const struct pt_regs *regs);

/* model_pmu_overflow.c */
void overflow_init_cpu(struct model_cpu *cpu);
void overflow_arm(struct model_cpu *cpu, enum mode mode);
void overflow_check(struct model_cpu *cpu, struct pt_regs *regs);

/* model_pmu_sample.c */
void sample_deliver(struct model_cpu *cpu, struct counter *counter, const struct pt_regs *record,
		    const struct pt_regs *interrupt);
void sample_regs_at_kernel_entry(struct pt_regs *regs);

/* model_pmu_memory.c */
int memory_check_leader(struct perf_event *event);
void memory_configure(struct perf_event *event, struct counter *counter);
void memory_fill_sample(struct perf_event *event, struct pt_regs *regs,
			struct perf_sample_data *data);

/* model_pmu_skid.c */
bool skid_begin(struct model_cpu *cpu, struct counter *counter, const struct pt_regs *regs);
bool skid_step(struct model_cpu *cpu);
bool skid_take_trap(struct model_cpu *cpu);
void skid_end(struct model_cpu *cpu);

/* model_pmu_slots.c */
int slots_configure(const struct pmu_rules *rules, struct perf_event *event,
		    struct counter *counter);
void slots_set_rate(struct counter *counter);

/* model_pmu_branches.c */
int branches_check(const struct pmu_rules *rules, const struct perf_event *event);
bool branches_need_steps(struct perf_event *event);
unsigned int branches_begin(struct perf_event *event);
bool branches_step(const struct pt_regs *regs);
void branches_save(struct perf_event *event, struct perf_sample_data *data,
		   const struct pt_regs *regs);
void branches_end(void);

/* model_pmu_sysfs.c */
int sysfs_register_pmu(struct pmu *pmu, const char *name, int type, const struct sysfs_files *files,
		       const char *cpus_name, const struct cpumask *cpus);
void sysfs_unregister_pmu(struct pmu *pmu);

/* model_pmu_uncore.c */
int uncore_register(void);
void uncore_unregister(void);

/* model_pmu_kernel.c */
extern unsigned long kernel_interrupt_entry;
int kernel_find_symbols(void);
int kernel_overflow(struct perf_event *event, u64 period, struct pt_regs *regs,
		    struct pt_regs *chain_regs);
int kernel_hold_for_task(struct task_struct *task);
void kernel_release_for_task(struct task_struct *task);

#endif
