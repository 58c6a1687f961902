/*
 * A source of live records: sampling (daemon/sampling/) or probes (daemon/probes/). It opens events
 * of its own wherever the evlist finds a thread or a CPU to watch. The evlist supplies the ring
 * buffers and the sideband records, which all sources need.
 */
#ifndef OPLITE_DAEMON_PERF_EVENT_SOURCE_H
#define OPLITE_DAEMON_PERF_EVENT_SOURCE_H

#include "daemon/perf/event_set.h"
#include "daemon/records/record.h"
#include "daemon/records/run_description.h"

struct command;
struct evlist;
struct rings;

/* One thread on one CPU, or a whole CPU. */
struct opening {
	struct perf_target perf_target;
	uint32_t origin; /* the thread, if it was running already; else 0 */
	size_t threads;  /* in the whole target */
	/* Its sideband event, which is open before the source's. */
	int sideband_fd;
	uint64_t sideband_id;
};

struct event_source;

struct event_source_ops {
	/* Opens events, and gives each to evlist_add. */
	struct error *(*open)(struct event_source *source, const struct opening *opening);
	/* Adds its events and notes, and sets the run's origin. */
	struct error *(*describe)(struct event_source *source, struct run_description *description);
	/* After each drain, once the batch is complete. It may add notes. */
	struct error *(*after_drain)(struct event_source *source, struct record_batch *records,
				     bool is_last);

	/* The rest may be NULL. */

	/* Before `open` for a command, which it may fork again. */
	struct error *(*prepare_command)(struct event_source *source, struct command *command);
	/* After the first scan of /proc, whose records are in the batch. It may add its own. */
	struct error *(*after_scan)(struct event_source *source, struct record_batch *records);
	void (*start)(struct event_source *source);
	struct error *(*before_drain)(struct event_source *source, bool is_last);
	/* For each record as it is decoded. It may change the record, and drops it by giving false.
	 */
	bool (*accept)(struct event_source *source, struct record *record);
	void (*set_paused)(struct event_source *source, bool is_paused);
	/* Just before the evlist closes that CPU's events. */
	void (*close_cpu)(struct event_source *source, int cpu);
	/* The rows of its events, with their counts since the last rotation point. */
	struct error *(*count)(struct event_source *source, event_rows *events);
	/* Once the pipeline has taken every record, and before the sinks finish. */
	struct error *(*finish)(struct event_source *source);
};

/* It is the first member of the source's own struct. */
struct event_source {
	const struct event_source_ops *ops;
	struct evlist *evlist; /* evlist_open sets it */
	size_t events_per_target;
	bool wants_data_maps;
	bool uses_kernel; /* its records have kernel addresses */
	/* PERF_RECORD_SWITCH, as a thread comes onto a CPU and as it leaves. */
	bool wants_resumes, wants_suspends;
	bool is_paused;
	/* after_drain may set these. */
	bool wants_quick_pass;
	const struct rings
		*alarm; /* if not NULL: more rings that wake the recorder, from alarm_time on */
	uint64_t alarm_time;
};

#endif
