#include "daemon/sampling/pacer.h"

#include <sys/ioctl.h>

#include "daemon/sampling/sampler.h"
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
/* With fewer periods in a task, aliasing could move a function's share by 3 points. */
#define LONGEST_SHORT_LIFE (32 * USUAL_PERIOD)
/* Tasks that live this long need only the dither. */
#define LONG_LIFE (SAMPLES_PER_TASK * USUAL_PERIOD)
/* The CPU time within which bursts of short tasks must recur to be taken as one workload. */
#define BURST_WINDOW (500 * MILLISECOND)
/*
 * A batch of threads may all be created before the first one ends, and they keep the period that
 * they were created with. So tasks that take less CPU time than this to create are treated as
 * short.
 */
#define BATCH_FORK_TIME (USUAL_PERIOD / 2)
enum {
	/* A task's last period is cut short, which leaves half of one in this many unsampled. */
	SAMPLES_PER_TASK = 16,
	EXITS_PER_MEASUREMENT = 4,
	FORKS_PER_MEASUREMENT = 8,
	EXITS_PER_BURST_WINDOW = 256,
	PERIODS_PER_DITHER = 32,
	/* Reading and setting every event takes at most this fraction of a CPU. */
	REST_FACTOR = 50,
	/* Until a hardware event's rate has been measured; both are safe from throttling. */
	FIRST_PERIOD_OF_CYCLES = 2000000,
	FIRST_PERIOD_OF_OTHERS = 100000,
	FLAT_SAMPLE_BYTES = 64,
	LEAST_STACK_SIZE = 8192,
	/* Two seconds of flat samples: among thousands of runnable threads our turn can take that
	 * long. */
	LEAST_RING_BYTES = 2 << 20,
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
	vector_for_each(event, &events->events) {
		if (event_is_paced(event))
			wanted = larger(RING_TIME / SHORTEST_PERIOD * stack_size, LEAST_RING_BYTES);
	}
	while (pages * page < wanted && 2 * pages * page * cpus <= MOST_BYTES_OF_ALL_RINGS)
		pages *= 2;
	return pages;
}

static uint64_t ring_bytes(const struct sampler *sampler)
{
	return sampler->source.evlist->rings.pages * (uint64_t)getpagesize();
}

static uint64_t wanted_ring_time(const struct sampler *sampler)
{
	return larger(MOST_RING_TIME / larger(sampler->source.evlist->cpus.count, 2),
		      LEAST_RING_TIME);
}

/* A cut stack still has its innermost functions, but a period that is too long misses them. */
uint32_t pacer_stack_size(const struct sampler *sampler)
{
	uint32_t size = sampler->stacks.size;
	uint64_t room = ring_bytes(sampler) / (wanted_ring_time(sampler) / SHORTEST_PERIOD);
	if (!sampler->stacks.has_default_size || size <= room)
		return size;
	return (uint32_t)larger(room / 8 * 8, LEAST_STACK_SIZE);
}

uint64_t pacer_first_period(const struct event_spec *event)
{
	bool is_instructions = event->code.type == PERF_TYPE_HARDWARE &&
			       event->code.config == PERF_COUNT_HW_INSTRUCTIONS;
	if (event_is_clock(event))
		return SECOND / event->frequency;
	return event->is_cycles || is_instructions ? FIRST_PERIOD_OF_CYCLES
						   : FIRST_PERIOD_OF_OTHERS;
}

static uint64_t samples_in_ring(const struct sampler *sampler)
{
	return larger(ring_bytes(sampler) / (pacer_stack_size(sampler) + FLAT_SAMPLE_BYTES), 1);
}

/* A small ring is trusted until it fills, or its period would miss the shortest tasks anyway. */
static uint64_t first_ring_time(const struct sampler *sampler)
{
	uint64_t wanted = wanted_ring_time(sampler);
	uint64_t affordable = samples_in_ring(sampler) * SHORTEST_PERIOD;
	return larger(wanted < affordable ? wanted : affordable, LEAST_RING_TIME);
}

struct error *pacer_init(struct sampler *sampler)
{
	sampler->pacer.ring_time = first_ring_time(sampler);
	return vector_extend_to(&sampler->pacer.events, sampler->events->events.count);
}

uint64_t pacer_timer_period(const struct pacer *pacer, const struct event_spec *timer)
{
	if (pacer->is_fine && event_is_paced(timer))
		return pacer->mean_period;
	return timer->frequency ? SECOND / timer->frequency : timer->period;
}

bool pacer_weigh(struct sampler *sampler, struct record *record)
{
	struct pacer *pacer = &sampler->pacer;
	pacer->forks += record->type == RECORD_FORK;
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
	uint64_t for_ring = sampler->pacer.ring_time * events / samples_in_ring(sampler);
	long long limit = kernel_setting("perf_event_max_sample_rate", DEFAULT_FREQUENCY);
	uint64_t for_kernel = 3 * SECOND / larger((uint64_t)limit, 1);
	return larger(larger(for_ring, for_kernel), SHORTEST_PERIOD * events);
}

static bool has_turnover(const struct pacer *pacer)
{
	return pacer->exits >= EXITS_PER_MEASUREMENT || pacer->forks >= FORKS_PER_MEASUREMENT;
}

static bool has_enough_to_measure(const struct pacer *pacer, uint64_t spent)
{
	if (pacer->has_bursts)
		return pacer->exits >= EXITS_PER_BURST_WINDOW || spent >= BURST_WINDOW;
	/* The shorter the tasks were, the sooner their absence shows. */
	return has_turnover(pacer) ||
	       spent >= larger(LONGEST_SHORT_LIFE, 2 * EXITS_PER_MEASUREMENT * pacer->task_life);
}

/*
 * A burst can be over before it is seen. So if the fine events are wanted again soon, they stay on
 * between the bursts, at a period for the mean life over the whole cycle.
 */
static void begin_cycle(struct pacer *pacer)
{
	uint64_t length = pacer->cpu_time - pacer->cycle_start;
	uint64_t life = length / larger(pacer->cycle_exits, 1);
	pacer->has_bursts = pacer->switched && length < BURST_WINDOW && life < LONG_LIFE;
	if (pacer->has_bursts)
		pacer->task_life = life;
	pacer->cycle_start = pacer->cpu_time;
	pacer->cycle_exits = 0;
}

/* Gives whether tasks are short. Their life is the target's CPU time for each one that ended. */
static bool measure(struct sampler *sampler)
{
	struct pacer *pacer = &sampler->pacer;
	struct event_usage usage[MAX_EVENTS];
	sampler_read_usage(sampler, usage);
	size_t index = 0, events = count_paced(sampler, &index);
	uint64_t cpu_time = larger(usage[index].time_enabled, pacer->cpu_time);
	uint64_t spent = cpu_time - pacer->cpu_time;
	if (!has_enough_to_measure(pacer, spent))
		return pacer->is_fine;
	bool is_batch =
		pacer->forks >= FORKS_PER_MEASUREMENT && spent < pacer->forks * BATCH_FORK_TIME;
	uint64_t tasks = larger(pacer->exits, is_batch ? pacer->forks : 0);
	uint64_t life = tasks ? spent / tasks : UINT64_MAX;
	bool are_long = life >= LONG_LIFE;
	pacer->has_oversampled_task |= pacer->is_fine && pacer->exits >= EXITS_PER_MEASUREMENT &&
				       are_long &&
				       pacer->samples > 2 * events * spent / USUAL_PERIOD;
	/* It falls at once and rises slowly, as one measurement may fall between two bursts. */
	uint64_t most = pacer->is_fine && !pacer->has_bursts ? pacer->task_life * 3 / 2 + 1
							     : LONGEST_SHORT_LIFE;
	pacer->task_life = life < most ? life : most;
	pacer->shortest_period = shortest_period(sampler, events);
	pacer->cpu_time = cpu_time;
	pacer->cycle_exits += pacer->exits;
	pacer->forks = pacer->exits = pacer->samples = 0;
	measure_rates(pacer, usage);
	bool is_costly =
		pacer->has_oversampled_task || pacer_stack_size(sampler) < sampler->stacks.size;
	bool are_short = life < (is_costly ? LONG_LIFE : LONGEST_SHORT_LIFE);
	pacer->has_bursts &= !are_long;
	if (are_short && !pacer->is_fine)
		begin_cycle(pacer);
	return are_short;
}

/* From 0.6 to 1.4. Steps of the golden ratio spread evenly, however few of them there are. */
static double next_dither(struct pacer *pacer)
{
	pacer->dithers += UINT32_C(0x9e3779b9);
	return 0.6 + 0.8 * pacer->dithers / 0x1p32;
}

static void set_time_between_samples(struct sampler *sampler, struct sampling_event *open,
				     double nanoseconds)
{
	const struct event_spec *spec = sampler_spec(sampler, open->event);
	double rate = event_is_clock(spec) ? 1 : sampler->pacer.events.items[open->event].rate;
	uint64_t period = larger((uint64_t)(nanoseconds * rate), larger(spec->min_period, 1));
	if (rate > 0 && !ioctl(open->fd, PERF_EVENT_IOC_PERIOD, &period))
		open->period = period;
}

/* The attached threads that have started a task, or whose descendants have. */
static struct error *find_parents(const struct sampler *sampler, struct table *origins)
{
	vector_for_each(open, &sampler->opened) {
		const struct stream *sideband =
			open->origin ? evlist_stream(sampler->source.evlist, open->sideband_id)
				     : NULL;
		if (sideband && sideband->has_forked)
			TRY_ALLOC(table_upsert(origins, &open->origin, NULL));
	}
	return NULL;
}

/* An attached thread is interrupted at its fine event's period, so only parents get a short one. */
static struct error *set_periods(struct sampler *sampler, uint64_t now)
{
	struct pacer *pacer = &sampler->pacer;
	/* A burst's tasks are far shorter than the mean, and a long period misses them whole. */
	uint64_t samples = pacer->has_bursts ? 2 * SAMPLES_PER_TASK : SAMPLES_PER_TASK;
	uint64_t mean = larger(pacer->task_life / samples, pacer->shortest_period);
	mean = mean < USUAL_PERIOD ? mean : USUAL_PERIOD;
	if (now < pacer->dithered + PERIODS_PER_DITHER * mean)
		return NULL;
	pacer->dithered = now;
	pacer->mean_period = mean;
	double nanoseconds = (double)mean * next_dither(pacer);
	struct table parents DEINIT(table_deinit) = SET_OF(uint32_t);
	TRY(find_parents(sampler, &parents));
	vector_for_each(open, &sampler->opened) {
		if (open->twin == TWIN_FINE &&
		    (!open->origin || table_find(&parents, &open->origin)))
			set_time_between_samples(sampler, open, nanoseconds);
	}
	return NULL;
}

struct error *pacer_pass(struct sampler *sampler)
{
	struct pacer *pacer = &sampler->pacer;
	if (!pacer->events.count || sampler->source.is_paused)
		return NULL;
	bool has_overflowed = sampler->source.evlist->may_have_overflowed;
	if (pacer->is_fine && has_overflowed && pacer->ring_time < MOST_RING_TIME)
		pacer->ring_time += LEAST_RING_TIME;
	if (pacer->must_switch_again)
		switch_to(sampler, pacer->is_fine);
	uint64_t now = monotonic_now();
	if ((!pacer->is_fine && !has_turnover(pacer)) || now < pacer->next_measurement)
		return NULL;
	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
	bool are_short = measure(sampler);
	if (are_short)
		TRY(set_periods(sampler, now));
	pacer->next_measurement = now + REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
	if (are_short != pacer->is_fine)
		switch_to(sampler, are_short);
	return NULL;
}

uint64_t pacer_next_turn(const struct pacer *pacer)
{
	uint64_t dither_due = pacer->dithered + PERIODS_PER_DITHER * pacer->mean_period;
	return larger(pacer->next_measurement, pacer->is_fine ? dither_due : 0);
}
