// SPDX-License-Identifier: GPL-2.0
/* Each CPU's time in each mode, and the rates that turn time into counts. */
#include <asm/tsc.h>

#include "model_pmu.h"

enum {
	LOOP_INSTRUCTIONS = 1 << 19,
	LOOP_RUNS = 8,
	LOOP_OVERHEAD = 64,
	MAX_ICOUNT_SHIFT = 10,
	/* Before a timer interrupt's tracepoint and after the return notifier: about 280 in all. */
	UNSEEN_INSTRUCTIONS = 270
};

DEFINE_PER_CPU(struct model_cpu, model_cpus);

bool clock_is_exact;
static u32 ns_per_tick, instruction_rate;
/* With -icount a cycle is an instruction, so that counts do not depend on the shift. */
static unsigned int cycle_shift;

static u64 now_ns(void)
{
	return mul_u64_u32_shr(rdtsc(), ns_per_tick, RATE_SHIFT);
}

static noinline u64 time_loop(void)
{
	unsigned long left = LOOP_INSTRUCTIONS / 2, flags;
	u64 ticks;

	local_irq_save(flags);
	ticks = rdtsc();
	asm volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
	ticks = rdtsc() - ticks;
	local_irq_restore(flags);
	return ticks;
}

/*
 * With -icount shift=N, QEMU's TSC ticks once a nanosecond and an instruction takes 2^N ticks, so
 * the loop's time repeats exactly. Otherwise its best time gives an estimate of the emulator's
 * speed.
 */
void clock_calibrate(void)
{
	u64 best = U64_MAX;
	int repeats = 0;

	for (int run = 0; run < LOOP_RUNS; run++) {
		u64 ticks = time_loop();

		repeats = ticks < best ? 0 : repeats + (ticks == best);
		best = min(best, ticks);
	}
	for (int shift = 0; shift <= MAX_ICOUNT_SHIFT; shift++) {
		clock_is_exact = repeats > 1 && (best >> shift) - LOOP_INSTRUCTIONS < LOOP_OVERHEAD;
		if (clock_is_exact) {
			ns_per_tick = RATE(1, 1);
			instruction_rate = RATE(1, 1 << shift);
			cycle_shift = shift;
			return;
		}
	}
	ns_per_tick = RATE(NSEC_PER_MSEC, tsc_khz);
	instruction_rate = RATE(LOOP_INSTRUCTIONS, best * ns_per_tick >> RATE_SHIFT);
}

u32 clock_rate_of(enum quantity quantity)
{
	static const u32 per_cycle[] = {
		[OTHER_EVENTS] = RATE(1, 100),    [CYCLES] = RATE(1, 1),
		[REFERENCE_CYCLES] = RATE(3, 4),  [CRYSTAL_CYCLES] = RATE(1, 40),
		[CACHE_REFERENCES] = RATE(1, 4),  [CACHE_MISSES] = RATE(1, 20),
		[RARE_EVENTS] = RATE(1, 1 << 20), [NOTHING] = 0,
	};

	if (quantity == INSTRUCTIONS)
		return instruction_rate;
	return quantity == BRANCHES ? instruction_rate / 2 : per_cycle[quantity] >> cycle_shift;
}

void clock_set_mode(struct model_cpu *cpu, enum mode mode)
{
	u64 now = now_ns();

	if (!cpu->disable_depth)
		cpu->spent_ns[cpu->mode] += now - cpu->since_ns;
	cpu->since_ns = now;
	cpu->mode = mode;
}

/*
 * Ends user mode as of the moment when a timer interrupt began. Returns false if the CPU was in
 * another mode, or if that moment is unknown.
 */
bool clock_backdate_interrupt(struct model_cpu *cpu)
{
	u64 began = now_ns() - (UNSEEN_INSTRUCTIONS << cycle_shift);

	if (!clock_is_exact || cpu->mode == MODE_NONE || cpu->mode == MODE_KERNEL)
		return false;
	began = max(began, cpu->since_ns);
	cpu->spent_ns[cpu->mode] += began - cpu->since_ns;
	cpu->since_ns = began;
	cpu->mode = MODE_KERNEL;
	return true;
}

/* Stops the clock as of the last change of mode, because the time since then was the model's. */
void clock_discard(struct model_cpu *cpu)
{
	cpu->mode = MODE_NONE;
}

u64 clock_read(struct model_cpu *cpu, unsigned int modes)
{
	u64 sum = 0;

	clock_set_mode(cpu, cpu->mode);
	for (int mode = MODE_USER; mode < MODE_COUNT; mode++) {
		if (modes & BIT(mode))
			sum += cpu->spent_ns[mode];
	}
	return sum;
}
