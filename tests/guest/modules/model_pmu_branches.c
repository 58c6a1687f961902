// SPDX-License-Identifier: GPL-2.0
/*
 * Branch records. After an overflow in user mode the task is single-stepped, as for skid, until it
 * has taken enough branches. So the records are those of its own code, and end at the interrupt.
 */
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>

#include "model_pmu.h"

static bool has_brs;
module_param_named(brs, has_brs, bool, 0444);
MODULE_PARM_DESC(brs, "zen has the branch sampling of Zen 3");

enum {
	LBR_DEPTH = 32,
	BRS_DEPTH = 16,
	BRS_EVENT = 0xc4,
	MAX_STEPS = 400,
	MISPREDICT_ONE_IN = 4,
	SCANNED_WORDS = 256,
	LONGEST_FUNCTION = 1024,
	CALL_LENGTH = 5,
	OPCODE_CALL = 0xe8
};

struct branch_log {
	struct perf_event *event; /* For which the task is being stepped. */
	unsigned long last_ip;
	unsigned int count, instructions;
	bool has_seen_branch;
	struct perf_branch_entry oldest_first[LBR_DEPTH];
	u64 stack[(sizeof(struct perf_branch_stack) + sizeof(struct perf_branch_entry[LBR_DEPTH])) /
		  sizeof(u64)];
};

static DEFINE_PER_CPU(struct branch_log, logs);

/* amd_brs_hw_config */
static int check_brs(const struct perf_event_attr *attr)
{
	u64 kinds = attr->branch_sample_type & ~PERF_SAMPLE_BRANCH_PLM_ALL;

	if (attr->type != PERF_TYPE_RAW || attr->config != BRS_EVENT || attr->freq ||
	    attr->sample_period <= BRS_DEPTH || kinds != PERF_SAMPLE_BRANCH_ANY)
		return -EINVAL;
	return 0;
}

/* intel_pmu_setup_sw_lbr_filter */
static int check_lbr(const struct perf_event_attr *attr)
{
	u64 filters = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL |
		      PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
		      PERF_SAMPLE_BRANCH_COND;
	u64 kinds = attr->branch_sample_type;

	return kinds & PERF_SAMPLE_BRANCH_CALL_STACK && kinds & filters ? -EINVAL : 0;
}

int branches_check(const struct pmu_rules *rules, const struct perf_event *event)
{
	if (!(event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK))
		return 0;
	if (rules == &zen_rules && has_brs)
		return check_brs(&event->attr);
	if (rules == &zen_rules || rules == &ibs_rules || rules == &apple_rules)
		return -EOPNOTSUPP;
	return check_lbr(&event->attr);
}

static unsigned int depth(void)
{
	return has_brs ? BRS_DEPTH : LBR_DEPTH;
}

bool branches_need_steps(struct perf_event *event)
{
	u64 kinds = event->attr.branch_sample_type;

	return has_branch_stack(event) && kinds & PERF_SAMPLE_BRANCH_USER &&
	       !(kinds & PERF_SAMPLE_BRANCH_CALL_STACK);
}

unsigned int branches_begin(struct perf_event *event)
{
	struct branch_log *log = this_cpu_ptr(&logs);

	log->event = event;
	log->last_ip = log->count = log->instructions = 0;
	log->has_seen_branch = false;
	return MAX_STEPS;
}

/* PERF_BR_UNKNOWN unless the instruction at `from` is a branch that was taken. */
static int classify(unsigned long from, unsigned long to)
{
	u8 bytes[8], *code = bytes;

	if (copy_from_user_nofault(bytes, (void __user *)from, sizeof(bytes)))
		return PERF_BR_UNKNOWN;
	/* BND, REP, NOTRACK and REX. */
	while (code < bytes + 3 &&
	       (*code == 0xf2 || *code == 0xf3 || *code == 0x3e || *code >> 4 == 4))
		code++;
	if (*code >> 4 == 7)
		return to == from + (code - bytes) + 2 ? PERF_BR_UNKNOWN : PERF_BR_COND;
	if (*code == 0x0f && code[1] >> 4 == 8)
		return to == from + (code - bytes) + 6 ? PERF_BR_UNKNOWN : PERF_BR_COND;
	if (*code == 0xff && (code[1] >> 3 & 7) == 2)
		return PERF_BR_IND_CALL;
	if (*code == 0xff && (code[1] >> 3 & 7) == 4)
		return PERF_BR_IND;
	if (*code == 0xe9 || *code == 0xeb)
		return PERF_BR_UNCOND;
	return *code == OPCODE_CALL ? PERF_BR_CALL : *code == 0xc3 ? PERF_BR_RET : PERF_BR_UNKNOWN;
}

static bool passes_filter(u64 kinds, int type)
{
	static const u64 wanted_by[PERF_BR_MAX] = {
		[PERF_BR_COND] = PERF_SAMPLE_BRANCH_COND,
		[PERF_BR_IND] = PERF_SAMPLE_BRANCH_IND_JUMP,
		[PERF_BR_CALL] = PERF_SAMPLE_BRANCH_CALL | PERF_SAMPLE_BRANCH_ANY_CALL,
		[PERF_BR_IND_CALL] = PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ANY_CALL,
		[PERF_BR_RET] = PERF_SAMPLE_BRANCH_ANY_RETURN,
	};

	return type != PERF_BR_UNKNOWN && kinds & (wanted_by[type] | PERF_SAMPLE_BRANCH_ANY);
}

/* A cycle is an instruction, and only conditional branches that lead forwards are mispredicted. */
static void add_entry(struct branch_log *log, unsigned long from, unsigned long to, int type)
{
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);
	struct perf_branch_entry *entry = &log->oldest_first[log->count++];

	*entry = (struct perf_branch_entry){.from = from, .to = to};
	if (log->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE)
		entry->type = type;
	/* amd_brs_drain gives only the addresses. */
	if (has_brs)
		return;
	entry->mispred = type == PERF_BR_COND && to > from && !model_random(cpu, MISPREDICT_ONE_IN);
	entry->predicted = !entry->mispred;
	entry->cycles = log->instructions;
}

/* Before each step. Returns false once the records are complete. */
bool branches_step(const struct pt_regs *regs)
{
	struct branch_log *log = this_cpu_ptr(&logs);
	unsigned long from = log->last_ip;
	int type;

	if (!log->event)
		return true;
	log->last_ip = regs->ip;
	log->instructions++;
	type = from ? classify(from, regs->ip) : PERF_BR_UNKNOWN;
	if (!passes_filter(log->event->attr.branch_sample_type, type))
		return true;
	/* The first one's cycles began before the stepping did. */
	if (log->has_seen_branch)
		add_entry(log, from, regs->ip, type);
	log->has_seen_branch = true;
	log->instructions = 0;
	return log->count < depth();
}

/* The direct call that returns to an address, if there is one. */
static bool find_call(unsigned long address, struct perf_branch_entry *call)
{
	struct {
		u8 opcode;
		s32 distance;
	} __packed code;
	unsigned long from = address - CALL_LENGTH;

	if (address < TASK_SIZE_MAX
		    ? copy_from_user_nofault(&code, (void __user *)from, sizeof(code))
		    : copy_from_kernel_nofault(&code, (void *)from, sizeof(code)))
		return false;
	*call = (struct perf_branch_entry){.from = from, .to = address + code.distance};
	return code.opcode == OPCODE_CALL;
}

/* Needs no frame pointers: it takes each word that returns from a call of the function so far. */
static void scan_user_stack(struct perf_branch_stack *stack)
{
	const struct pt_regs *regs = task_pt_regs(current);
	unsigned long __user *words = (void __user *)regs->sp;
	unsigned long ip = regs->ip, word;

	for (int i = 0; current->mm && i < SCANNED_WORDS && stack->nr < LBR_DEPTH; i++) {
		struct perf_branch_entry *call = &stack->entries[stack->nr];

		if (copy_from_user_nofault(&word, words + i, sizeof(word)))
			break;
		if (word < TASK_SIZE_MAX && find_call(word, call) &&
		    ip - call->to < LONGEST_FUNCTION) {
			ip = call->from;
			stack->nr++;
		}
	}
}

/* The kernel cannot be stepped, so its records are the calls that led to the interrupted code. */
static void list_kernel_calls(struct perf_branch_stack *stack, const struct pt_regs *regs)
{
	unsigned long returns[LBR_DEPTH];
	unsigned int count = stack_trace_save(returns, ARRAY_SIZE(returns), 0), i = 0;

	while (i < count && returns[i] != regs->ip)
		i++;
	while (++i < count && stack->nr < depth())
		stack->nr += find_call(returns[i], &stack->entries[stack->nr]);
}

static void copy_log(struct perf_branch_stack *stack, const struct branch_log *log)
{
	for (unsigned int i = log->count; i--;)
		stack->entries[stack->nr++] = log->oldest_first[i];
	/* intel_pmu_lbr_read_64 also copies the slots that are still empty. */
	while (stack->nr < depth() && !has_brs)
		stack->entries[stack->nr++] = (struct perf_branch_entry){};
}

void branches_save(struct perf_event *event, struct perf_sample_data *data,
		   const struct pt_regs *regs)
{
	struct branch_log *log = this_cpu_ptr(&logs);
	struct perf_branch_stack *stack = (void *)log->stack;
	u64 kinds = event->attr.branch_sample_type;

	if (!has_branch_stack(event))
		return;
	stack->nr = stack->hw_idx = 0;
	if (kinds & PERF_SAMPLE_BRANCH_CALL_STACK)
		scan_user_stack(stack);
	else if (!user_mode((struct pt_regs *)regs) && passes_filter(kinds, PERF_BR_CALL) &&
		 kinds & PERF_SAMPLE_BRANCH_KERNEL)
		list_kernel_calls(stack, regs);
	else if (log->event == event)
		copy_log(stack, log);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
	perf_sample_save_brstack(data, event, stack, NULL);
#else
	data->br_stack = stack;
	data->sample_flags |= PERF_SAMPLE_BRANCH_STACK;
#endif
}

void branches_end(void)
{
	this_cpu_ptr(&logs)->event = NULL;
}
