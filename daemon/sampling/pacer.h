/*
 * Samples short tasks. The kernel starts each new task's event a whole period from its first
 * sample, so a task shorter than that is never seen, and tasks that are all alike are always seen
 * at the same points. Each event with a default rate therefore has a disabled twin, the "fine"
 * event, which takes its place while tasks come and go quickly. PERF_EVENT_IOC_PERIOD on the fine
 * event sets the period of the tasks that are created afterwards, and each sample weighs its own
 * period. A task keeps that period for life, but only as long as the fine event is in use.
 */
#ifndef OPLITE_DAEMON_SAMPLING_PACER_H
#define OPLITE_DAEMON_SAMPLING_PACER_H

#include "daemon/records/record.h"
#include "libpfm-glue/event.h"

struct sampler;

enum twin {
	TWIN_USUAL,
	TWIN_FINE,
	/*
	 * PERF_EVENT_IOC_PERIOD also restarts the period of the thread that the event was opened on
	 * (__perf_event_period), so one that runs briefly between its forks would never be sampled.
	 * While the fine events are on, such a thread is sampled by an event that no child
	 * inherits.
	 */
	TWIN_STEADY
};

/* Added to the event's index in the stream of a fine or steady twin; pacer_weigh takes it off. */
enum {
	FINE_EVENT = MAX_EVENTS
};

struct paced_event {
	uint64_t count, running; /* at the last measurement */
	double rate;             /* events in a nanosecond */
};

struct pacer {
	VECTOR(struct paced_event) events; /* by index; empty if no fine event is open */
	bool is_fine;
	bool must_switch_again;
	bool has_oversampled_task; /* one that lives on with a period meant for shorter tasks */
	bool has_bursts;           /* of short tasks, between which the fine events stay on */
	uint64_t switched;         /* when is_fine last changed, or 0 */
	uint64_t shortest_period, mean_period, task_life, ring_time;
	uint64_t forks, exits, samples; /* since the last measurement */
	uint64_t cpu_time;
	uint64_t cycle_start, cycle_exits; /* since the fine events were last switched on */
	uint64_t next_measurement, dithered;
	uint32_t dithers;
};

/* The size of ring that holds the fine events' stacks, or `pages` if that is enough. */
size_t pacer_ring_pages(const struct event_list *events, uint32_t stack_size, size_t pages);
/* How much stack a fine event copies: less than the default where the rings stayed small. */
uint32_t pacer_stack_size(const struct sampler *sampler);
/* What a fine event is opened with. */
uint64_t pacer_first_period(const struct event_spec *event);
/* Once a fine event is open. */
struct error *pacer_init(struct sampler *sampler);
/* For each decoded record. Gives a sample its weight, and false if its twin covers that moment. */
bool pacer_weigh(struct sampler *sampler, struct record *record);
/* The period of a timer in the tasks that are being created. */
uint64_t pacer_timer_period(const struct pacer *pacer, const struct event_spec *timer);
/* After each drain: chooses between the twins, and sets the period of the next tasks. */
struct error *pacer_pass(struct sampler *sampler);
/* The earliest time at which another pass could change anything. */
uint64_t pacer_next_turn(const struct pacer *pacer);

#endif
