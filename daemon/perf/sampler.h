/* The sampling events of a target on every CPU, and the rings that they write to. */
#ifndef OPLITE_DAEMON_PERF_SAMPLER_H
#define OPLITE_DAEMON_PERF_SAMPLER_H

#include "daemon/perf/pacer.h"
#include "daemon/perf/rings.h"
#include "daemon/perf/stack_options.h"
#include "daemon/records/decode.h"
#include "daemon/target/target.h"
#include "lib/tracefs/tracepoint.h"
#include "libpfm-glue/open/features.h"
#include "libpfm-glue/pmu.h"

struct open_event {
	int fd, cpu;
	enum {
		ROLE_SAMPLES,
		ROLE_FINE_SAMPLES, /* see pacer.h */
		ROLE_HITS,
		ROLE_TASK_SIDEBAND,
		ROLE_MODULE_SIDEBAND
	} role;
	uint32_t event;
	uint64_t id; /* sampler_keep sets it */
};

static inline bool takes_samples(const struct open_event *event)
{
	return event->role == ROLE_SAMPLES || event->role == ROLE_FINE_SAMPLES;
}

struct event_usage {
	uint64_t time_enabled, time_running;
	uint64_t count, sampled; /* the events that happened, and the weight of the samples */
	int precision;           /* the lowest that any CPU gave */
	/* Of a timer: the most weight that ended tasks' last periods and lost samples can have had.
	 */
	uint64_t forgone;
	uint64_t ended_processes;
};

/* What reading one of our events gives. */
struct event_reading {
	uint64_t value, enabled, running, lost;
};

struct sampler {
	/* Set these in a zeroed one, and rings.pages. */
	const struct target *target;
	struct command *command; /* the target's, if it may be forked again for the fine events */
	const struct event_list *events;
	struct probe_session *probes; /* NULL if it takes samples */
	const struct pmu_list *pmus;
	bool wants_module_sideband;
	bool is_paused;
	struct stack_options stacks;
	struct stack_arena *arena;

	struct rings rings;
	struct decoder decoder;
	VECTOR(struct open_event) opened;
	struct pacer pacer;
	int_list pins;      /* descriptors that keep the fine events with their tasks */
	int_list processes; /* that were attached to */
	int_list cpus;      /* those on which events are open */
	struct kernel_features kernel_has;
	int64_t clock_offset; /* added to the time of each record */
	uint64_t start_time;
	struct module_tracepoint {
		struct tracepoint tracepoint;
		uint32_t name_offset;
	} module_tracepoints[2];
	bool has_module_sideband, started;
	bool may_have_overflowed;             /* since its user last cleared this */
	struct event_usage usage[MAX_EVENTS]; /* of the events that are closed */
	struct event_usage usage_at_pause[MAX_EVENTS];
	/* By CPU: the losses that records have told of, less those of events that are closed. */
	VECTOR(int64_t) reported_lost;
	int_list filled_cpus; /* whose rings were ever nearly full */
};

/* From here on, records of mappings and tasks arrive; samples count only from sampler_start. */
struct error *sampler_open(struct sampler *sampler);
void sampler_start(struct sampler *sampler, uint64_t now);
/* The news of tasks and mappings goes on during a pause. */
void sampler_set_paused(struct sampler *sampler, bool is_paused);
/* Enables the paced events that the pacer has chosen, or disables their twins. */
void sampler_switch_twins(const struct sampler *sampler, bool enables);
/* Since the start, for each event. */
void sampler_read_usage(const struct sampler *sampler, struct event_usage usage[MAX_EVENTS]);
struct error *sampler_drain(struct sampler *sampler, struct record_batch *records);
/* For events that follow CPUs: they stay silent once theirs has been offline. */
struct error *sampler_reopen_cpu(struct sampler *sampler, int cpu);
void sampler_close_cpu(struct sampler *sampler, int cpu);
/* Stops the events and drains them a last time. */
struct error *sampler_stop(struct sampler *sampler, struct record_batch *records);
void sampler_deinit(struct sampler *sampler);
bool sampler_samples_kernel(const struct sampler *sampler);

/* For the events of probes. The first takes the descriptor, also on failure. */
struct error *sampler_keep(struct sampler *sampler, struct open_event event, struct stream stream);
void sampler_set_lifetime(const struct sampler *sampler, struct perf_event_attr *attr);

#endif
