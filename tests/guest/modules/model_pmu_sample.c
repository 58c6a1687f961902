// SPDX-License-Identifier: GPL-2.0
/* Builds a sample from the registers at the overflow (the record) and those at the interrupt. */
#include <linux/sched/task_stack.h>

#include "model_pmu.h"

/* The current task as it is at the first instruction of an interrupt from user mode. */
void sample_regs_at_kernel_entry(struct pt_regs *regs)
{
	*regs = *task_pt_regs(current);
	regs->ip = kernel_interrupt_entry;
	regs->sp = (unsigned long)&task_pt_regs(current)->ip;
	regs->cs = __KERNEL_CS;
	regs->ss = __KERNEL_DS;
}

/*
 * A counter filters by the mode at the overflow, and amd_pmu_handle_irq and m1_pmu_handle_irq
 * report the registers at the interrupt, by when the mode may have changed.
 */
static void skid_across_modes(struct counter *counter, struct pt_regs *regs)
{
	const struct model_pmu *pmu = container_of(counter->event->pmu, struct model_pmu, pmu);
	unsigned int interval = READ_ONCE(model_mode_skid);

	if (!pmu->rules->skids_across_modes || !interval || ++counter->samples % interval)
		return;
	if (user_mode(regs) && !(counter->modes & BIT(MODE_KERNEL)))
		sample_regs_at_kernel_entry(regs);
	else if (!(counter->modes & BIT(MODE_USER)) && user_mode(task_pt_regs(current)))
		*regs = *task_pt_regs(current);
}

/* broken=biased: the address sticks at the highest one so far in the same MiB. */
static void bias(struct counter *counter, struct pt_regs *regs)
{
	unsigned long *highest = &counter->highest_ip[user_mode(regs)];

	if (regs->ip >> 20 == *highest >> 20)
		regs->ip = max(regs->ip, *highest);
	*highest = regs->ip;
}

/* Whether the general registers, SP and BP among them, come from the record. */
static bool takes_recorded_registers(const struct counter *counter)
{
	u64 sample_type = counter->event->attr.sample_type;

	/* setup_pebs_fixed_sample_data */
	if (counter->capture == CAPTURE_FIXED_PEBS)
		return sample_type & PERF_SAMPLE_REGS_INTR;
	/* pebs_update_adaptive_cfg and __setup_pebs_gpr_group */
	if (counter->capture == CAPTURE_ADAPTIVE_PEBS)
		return sample_type & (PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER);
	/* perf_ibs_handle_irq replaces only the IP. */
	return false;
}

static void apply_record(const struct counter *counter, const struct pt_regs *record,
			 struct pt_regs *regs)
{
	if (takes_recorded_registers(counter))
		*regs = *record;
	regs->ip = record->ip;
	/* Both PEBS formats give the instruction after the event, unmarked, at precision 1. */
	if (counter->capture == CAPTURE_IBS || counter->event->attr.precise_ip > 1)
		regs->flags |= PERF_EFLAGS_EXACT;
}

/* x86_perf_event_set_period: overshoot counts towards the next period, unless it spans one. */
static void start_next_period(struct hw_perf_event *hw)
{
	s64 left = local64_read(&hw->period_left) + hw->sample_period;

	local64_set(&hw->period_left, left > 0 ? left : hw->sample_period);
	hw->last_period = hw->sample_period;
}

void sample_deliver(struct model_cpu *cpu, struct counter *counter, const struct pt_regs *record,
		    const struct pt_regs *interrupt)
{
	struct perf_event *event = counter->event;
	struct pt_regs chain_regs = *interrupt, regs;
	u64 period = event->hw.last_period;

	cpu->is_sampling_guest = mode_of(interrupt) == MODE_GUEST;
	if (!cpu->is_sampling_guest)
		skid_across_modes(counter, &chain_regs);
	regs = chain_regs;
	if (counter->capture != CAPTURE_INTERRUPT)
		apply_record(counter, record, &regs);
	if (model_fault == FAULT_BIASED) {
		bias(counter, &regs);
		chain_regs.ip = regs.ip;
	}
	start_next_period(&event->hw);
	/*
	 * All three precise drivers unwind from the interrupt's registers. perf_sample_regs_user
	 * takes the mixed ones, and the stack is copied from their SP as it is now.
	 */
	if (kernel_overflow(event, period, &regs, &chain_regs))
		event->pmu->stop(event, 0);
	cpu->is_sampling_guest = false;
}
