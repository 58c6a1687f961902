// SPDX-License-Identifier: GPL-2.0
/*
 * Overflow interrupts. Each CPU has one hrtimer, set for the earliest moment at which a counter
 * could overflow. Time in an excluded mode makes it fire early, and then it is set again.
 */
#include <asm/irq_regs.h>

#include "model_pmu.h"

/* The shortest delay must outlast the interrupt's return, or the interrupted code would starve. */
enum {
	SHORTEST_INSTRUCTIONS = 2000,
	SHORTEST_HOST_NS = 60000
};

static u32 shortest_delay_ns(void)
{
	if (!clock_is_exact)
		return SHORTEST_HOST_NS;
	return div_u64((u64)SHORTEST_INSTRUCTIONS << RATE_SHIFT, clock_rate_of(INSTRUCTIONS));
}

static bool can_overflow(const struct counter *counter)
{
	return counter->is_running && counter->capture != CAPTURE_NOTHING && counter->rate &&
	       !counter->is_skidding;
}

static u64 time_to_overflow(struct model_cpu *cpu, struct counter *counter)
{
	s64 left;

	counter_update(cpu, counter);
	left = clamp_t(s64, local64_read(&counter->event->hw.period_left), 0, U32_MAX);
	return div_u64((u64)left << RATE_SHIFT, counter->rate);
}

/* Makes sure that the timer is early enough for the counters that count in a mode. */
void overflow_arm(struct model_cpu *cpu, enum mode mode)
{
	struct counter *counter;
	u64 delay = U64_MAX;
	ktime_t expiry;
	u32 shortest;

	if (mode == MODE_NONE || cpu->armed_modes & BIT(mode) || cpu->disable_depth)
		return;
	cpu->armed_modes |= BIT(mode);
	list_for_each_entry(counter, &cpu->counters, link)
	{
		if (can_overflow(counter) && counter->modes & BIT(mode))
			delay = min(delay, time_to_overflow(cpu, counter));
	}
	if (delay == U64_MAX)
		return;
	/* The random part keeps retries out of step with the workload. */
	shortest = shortest_delay_ns();
	expiry = ktime_add_ns(ktime_get(), delay + shortest / 2 + model_random(cpu, shortest));
	if (expiry < cpu->expiry) {
		cpu->expiry = expiry;
		hrtimer_start(&cpu->timer, expiry, HRTIMER_MODE_ABS_PINNED_HARD);
	}
}

/*
 * A timer cannot interrupt a short system call or another interrupt. A kernel-only counter waits
 * half a period for a better moment, and then its sample goes to the interrupt's entry point.
 */
static void check_kernel_counter(struct model_cpu *cpu, struct counter *counter)
{
	struct hw_perf_event *hw = &counter->event->hw;
	struct pt_regs regs;

	if (-local64_read(&hw->period_left) < hw->sample_period / 2)
		return;
	sample_regs_at_kernel_entry(&regs);
	sample_deliver(cpu, counter, &regs, &regs);
}

/* Samples the counters that have overflowed. The clock must be stopped. */
void overflow_check(struct model_cpu *cpu, struct pt_regs *regs)
{
	enum mode mode = mode_of(regs);
	struct counter *counter;

	list_for_each_entry(counter, &cpu->counters, link)
	{
		if (!can_overflow(counter))
			continue;
		counter_update(cpu, counter);
		if (local64_read(&counter->event->hw.period_left) > 0)
			continue;
		if (counter->modes & BIT(mode)) {
			if (!skid_begin(cpu, counter, regs))
				sample_deliver(cpu, counter, regs, regs);
		} else if (mode == MODE_USER && counter->modes & BIT(MODE_KERNEL)) {
			check_kernel_counter(cpu, counter);
		}
	}
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct model_cpu *cpu = this_cpu_ptr(&model_cpus);
	struct pt_regs *regs = get_irq_regs();

	clock_discard(cpu);
	cpu->expiry = KTIME_MAX;
	cpu->armed_modes = 0;
	if (!regs)
		return HRTIMER_NORESTART;
	overflow_check(cpu, regs);
	/* On the way to user mode, the return notifier does this later and more exactly. */
	if (!user_mode(regs)) {
		overflow_arm(cpu, mode_of(regs));
		clock_set_mode(cpu, mode_of(regs));
	}
	return HRTIMER_NORESTART;
}

void overflow_init_cpu(struct model_cpu *cpu)
{
	hrtimer_init(&cpu->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	cpu->timer.function = on_timer;
	cpu->expiry = KTIME_MAX;
}
