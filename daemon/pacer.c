#include "daemon/pacer.h"

#include <sys/ioctl.h>

#include "daemon/sampler.h"
#include "lib/base/machine.h"

#define USUAL_PERIOD (SECOND / DEFAULT_FREQUENCY)
/* A sample interrupts its task for 5 to 10 microseconds. */
#define SHORTEST_PERIOD (50 * SECOND / 1000000)
/*
 * A ring must hold the samples of this long, as the recorder may have to wait for a CPU. That is
 * less likely among many CPUs, where an ordinary user's rings are also smaller.
 */
#define RING_TIME (12 * MILLISECOND)
#define LEAST_RING_TIME (RING_TIME / 4)
#define MOST_RING_TIME (2 * RING_TIME)
enum {
	/* A task's last period is cut short, which leaves half of one in this many unsampled. */
	SAMPLES_PER_TASK = 16,
	/* With fewer periods in a task, aliasing could move a function's share by 3 points. */
	ALIASING_PERIODS = 32,
	EXITS_PER_MEASUREMENT = 4,
	/* Setting the period restarts that of the task that we opened the event on. */
	PERIODS_PER_DITHER = 32,
	/* Reading and setting every event takes at most this fraction of a CPU. */
	REST_FACTOR = 50,
	/* Until a hardware event's rate has been measured; both are safe from throttling. */
	FIRST_PERIOD_OF_CYCLES = 2000000,
	FIRST_PERIOD_OF_OTHERS = 100000,
	FLAT_SAMPLE_BYTES = 64,
	SMALL_STACK_SIZE = 32768,
	MOST_BYTES_OF_ALL_RINGS = 64 << 20
};

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

size_t pacer_ring_pages(const struct event_list *events, uint32_t stack_size, size_t pages)
{
	size_t page = (size_t)getpagesize(), cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
	uint64_t wanted = 0;
	vector_for_each(event, &events->events)
		wanted = event_is_paced(event) ? RING_TIME / SHORTEST_PERIOD * stack_size : wanted;
	while (pages * page < wanted && 2 * pages * page * cpus <= MOST_BYTES_OF_ALL_RINGS)
		pages *= 2;
	return pages;
}

static uint64_t ring_bytes(const struct sampler *sampler)
{
	return sampler->rings.pages * (uint64_t)getpagesize();
}

uint32_t pacer_stack_size(const struct sampler *sampler)
{
	uint32_t size = sampler->stacks.size;
	bool is_cramped = ring_bytes(sampler) < RING_TIME / SHORTEST_PERIOD * size;
	return sampler->may_shrink_stacks && is_cramped && size > SMALL_STACK_SIZE
		       ? SMALL_STACK_SIZE
		       : size;
}

static uint64_t first_period(const struct event_spec *event)
{
	bool is_instructions = event->code.type == PERF_TYPE_HARDWARE &&
			       event->code.config == PERF_COUNT_HW_INSTRUCTIONS;
	if (event_is_clock(event))
		return SECOND / event->frequency;
	return event->is_cycles || is_instructions ? FIRST_PERIOD_OF_CYCLES
						   : FIRST_PERIOD_OF_OTHERS;
}

struct error *pacer_add(struct sampler *sampler, uint32_t event, int fd)
{
	struct pacer *pacer = &sampler->pacer;
	TRY(vector_extend_to(&pacer->events, sampler->events->events.count));
	pacer->ring_time = larger(MOST_RING_TIME / larger(sampler->cpus.count, 2), LEAST_RING_TIME);
	uint64_t period = first_period(&sampler->events->events.items[event]);
	pacer->events.items[event].period =
		ioctl(fd, PERF_EVENT_IOC_PERIOD, &period) ? OPENING_PERIOD : period;
	return NULL;
}

bool pacer_weigh(struct sampler *sampler, struct record *record)
{
	struct pacer *pacer = &sampler->pacer;
	pacer->exits += record->type == RECORD_EXIT;
	bool is_fine = record->event != NO_EVENT && record->event >= FINE_EVENT;
	record->event -= is_fine ? FINE_EVENT : 0;
	if (record->type != RECORD_SAMPLE)
		return true;
	const struct event_spec *event = &sampler->events->events.items[record->event];
	if (!record->sample.period)
		record->sample.period = event->frequency && event_is_clock(event)
						? SECOND / event->frequency
						: event->period;
	if (!pacer->switched || !event_is_paced(event))
		return true;
	if (is_fine && record->sample.period == OPENING_PERIOD)
		record->sample.period = pacer->events.items[record->event].period;
	pacer->samples++;
	return (is_fine == pacer->is_fine) == (record->time >= pacer->switched);
}

/* The twins overlap for a moment, so that nothing is missed, and `switched` divides the overlap. */
static void switch_to(struct sampler *sampler, bool is_fine)
{
	struct pacer *pacer = &sampler->pacer;
	bool is_new = pacer->is_fine != is_fine;
	pacer->is_fine = is_fine;
	sampler_switch_twins(sampler, true);
	if (is_new)
		pacer->switched = monotonic_now();
	sampler_switch_twins(sampler, false);
	/* A task that was being forked just now may have inherited the old state. */
	pacer->must_switch_again = is_new;
}

static void measure_rates(struct pacer *pacer, const struct event_usage *usage)
{
	vector_for_each(event, &pacer->events) {
		const struct event_usage *now = &usage[event - pacer->events.items];
		if (now->time_running > event->running && now->count > event->count)
			event->rate = (double)(now->count - event->count) /
				      (double)(now->time_running - event->running);
		event->count = now->count;
		event->running = now->time_running;
	}
}

static size_t count_paced(const struct sampler *sampler, size_t *last)
{
	size_t count = 0;
	vector_for_each(event, &sampler->events->events) {
		if (!event_is_paced(event))
			continue;
		*last = (size_t)(event - sampler->events->events.items);
		count++;
	}
	return count;
}

/* The kernel lowers its limit on the rate when interrupts prove slow, so it is read each time. */
static uint64_t shortest_period(const struct sampler *sampler, size_t events)
{
	uint64_t for_ring = sampler->pacer.ring_time * events *
			    (pacer_stack_size(sampler) + FLAT_SAMPLE_BYTES) / ring_bytes(sampler);
	long long limit = kernel_setting("perf_event_max_sample_rate", DEFAULT_FREQUENCY);
	uint64_t for_kernel = 3 * SECOND / larger((uint64_t)limit, 1);
	return larger(larger(for_ring, for_kernel), SHORTEST_PERIOD * events);
}

/* Gives whether tasks are short. Their life is the target's CPU time for each one that ended. */
static bool measure(struct sampler *sampler)
{
	struct pacer *pacer = &sampler->pacer;
	struct event_usage usage[MAX_EVENTS];
	sampler_read_usage(sampler, usage);
	size_t index = 0, events = count_paced(sampler, &index);
	uint64_t cpu_time = usage[index].time_enabled;
	uint64_t spent = cpu_time > pacer->cpu_time ? cpu_time - pacer->cpu_time : 0;
	uint64_t longest = ALIASING_PERIODS * USUAL_PERIOD;
	/* The shorter the tasks were, the sooner their absence shows. */
	uint64_t patience = larger(longest, 2 * EXITS_PER_MEASUREMENT * pacer->task_life);
	if (pacer->exits < EXITS_PER_MEASUREMENT && spent < patience)
		return pacer->is_fine;
	uint64_t life = pacer->exits ? spent / pacer->exits : UINT64_MAX;
	bool needs_no_hurry = life >= SAMPLES_PER_TASK * USUAL_PERIOD;
	pacer->has_hurried_task |= pacer->is_fine && pacer->exits >= EXITS_PER_MEASUREMENT &&
				   needs_no_hurry &&
				   pacer->samples > 2 * events * spent / USUAL_PERIOD;
	/* It falls at once and rises slowly, because short tasks come in bursts. */
	uint64_t most = pacer->is_fine ? pacer->task_life * 3 / 2 + 1 : longest;
	pacer->task_life = life < most ? life : most;
	pacer->shortest_period = shortest_period(sampler, events);
	pacer->cpu_time = cpu_time;
	pacer->exits = pacer->samples = 0;
	measure_rates(pacer, usage);
	return life < longest && !(needs_no_hurry && pacer->has_hurried_task);
}

/* From 0.6 to 1.4. Steps of the golden ratio spread evenly, however few of them there are. */
static double next_dither(struct pacer *pacer)
{
	pacer->dithers += UINT32_C(0x9e3779b9);
	return 0.6 + 0.8 * pacer->dithers / 0x1p32;
}

static void set_periods(struct sampler *sampler, uint64_t now)
{
	struct pacer *pacer = &sampler->pacer;
	uint64_t mean = larger(pacer->task_life / SAMPLES_PER_TASK, pacer->shortest_period);
	mean = mean < USUAL_PERIOD ? mean : USUAL_PERIOD;
	if (now < pacer->dithered + PERIODS_PER_DITHER * mean)
		return;
	pacer->dithered = now;
	double nanoseconds = (double)mean * next_dither(pacer);
	vector_for_each(open, &sampler->opened) {
		if (open->role != ROLE_FINE_SAMPLES)
			continue;
		const struct event_spec *spec = &sampler->events->events.items[open->event];
		struct paced_event *event = &pacer->events.items[open->event];
		double rate = event_is_clock(spec) ? 1 : event->rate;
		/* Even, so never OPENING_PERIOD. */
		uint64_t period =
			(larger((uint64_t)(nanoseconds * rate), spec->min_period) | 1) + 1;
		if (rate > 0 && !ioctl(open->fd, PERF_EVENT_IOC_PERIOD, &period))
			event->period = period;
	}
}

void pacer_pass(struct sampler *sampler)
{
	struct pacer *pacer = &sampler->pacer;
	if (!pacer->events.count || sampler->is_paused)
		return;
	if (pacer->is_fine && sampler->may_have_overflowed && pacer->ring_time < MOST_RING_TIME)
		pacer->ring_time += LEAST_RING_TIME;
	if (pacer->must_switch_again)
		switch_to(sampler, pacer->is_fine);
	uint64_t now = monotonic_now();
	if ((!pacer->is_fine && pacer->exits < EXITS_PER_MEASUREMENT) ||
	    now < pacer->next_measurement)
		return;
	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
	bool are_short = measure(sampler);
	if (are_short)
		set_periods(sampler, now);
	pacer->next_measurement = now + REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
	if (are_short != pacer->is_fine)
		switch_to(sampler, are_short);
}
