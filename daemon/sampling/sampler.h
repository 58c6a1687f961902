/*
 * daemon/sampling/ is the source of samples. It opens the user's events through daemon/perf/,
 * adapts their rate to short tasks, watches for counters that do not work, and adds up what the
 * events counted. It runs on the main thread only.
 */
#ifndef OPLITE_DAEMON_SAMPLING_SAMPLER_H
#define OPLITE_DAEMON_SAMPLING_SAMPLER_H

#include "daemon/perf/evlist.h"
#include "daemon/perf/stack_options.h"
#include "daemon/records/event_fields.h"
#include "daemon/sampling/event_watch.h"
#include "daemon/sampling/pacer.h"
#include "daemon/sampling/sched_events.h"
#include "daemon/sampling/task_alarm.h"
#include "lib/symbols/kernel/kallsyms.h"
#include "libpfm-glue/pmu.h"

/* One descriptor of one of the user's events. The evlist owns it. */
struct sampling_event {
	int fd, cpu;
	uint32_t event, origin;
	enum twin twin;
	uint64_t id;
	/* Of the same thread and CPU; -1 and 0 for the events that a command's holder has. */
	int sideband_fd;
	uint64_t sideband_id;
	uint64_t period; /* of a fine event: the last that it was given */
};

struct event_usage {
	uint64_t time_enabled, time_running;
	uint64_t count, sampled; /* the events that happened, and the weight of the samples */
	int precision;           /* the lowest that any CPU gave */
	/* Of a timer: the most weight that lost samples and ended tasks' last periods can have had.
	 */
	uint64_t unsampled_bound;
	uint64_t ended_processes;
};

struct sampler {
	struct event_source source;
	const struct event_list *events;
	const struct pmu_list *pmus;
	const struct target *target;
	struct stack_options stacks;
	/* These two may be set before the events are opened. */
	const struct field_plan *fields;
	struct context_markers markers; /* empty unless samples get their interrupt context */

	VECTOR(struct sampling_event) opened;
	int holder_pin; /* see open_holder */
	struct pacer pacer;
	struct task_alarm alarm;
	struct sched_events sched;
	struct kallsyms kallsyms; /* from blocked_threads_prepare until the scan */
	struct event_watch watch;
	struct event_usage usage[MAX_EVENTS]; /* less what the open events have counted */
	struct event_usage usage_at_pause[MAX_EVENTS];
	/* At the last rotation point. */
	struct event_usage reported[MAX_EVENTS];
	struct cpu_times cpu_times;
	double kernel_share; /* of the target's CPU time since the point before; 0 if unknown */
};

/* The events have been negotiated. It borrows all but the stack options. */
void sampler_init(struct sampler *sampler, const struct event_list *events,
		  const struct pmu_list *pmus, const struct target *target,
		  const struct stack_options *stacks);
/* Accepts a zeroed one. */
void sampler_deinit(struct sampler *sampler);
/* Enables the twins that the pacer has chosen, or disables the others. */
void sampler_switch_twins(const struct sampler *sampler, bool enables);

static inline const struct event_spec *sampler_spec(const struct sampler *sampler, uint32_t event)
{
	return &sampler->events->events.items[event];
}

/* sampler_open.c */
struct error *sampler_open(struct event_source *source, const struct opening *opening);
struct error *sampler_prepare_command(struct event_source *source, struct command *command);

/* usage.c */
void sampler_add_usage(const struct sampler *sampler, const struct sampling_event *event,
		       struct event_usage *usage);
/* Since the start, for each event. */
void sampler_read_usage(const struct sampler *sampler, struct event_usage usage[MAX_EVENTS]);
struct event sampler_event_row(const struct sampler *sampler, uint32_t index,
			       const struct event_usage *usage);
struct error *sampler_count(struct event_source *source, event_rows *events);

#endif
