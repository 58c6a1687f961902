/*
 * daemon/perf/ opens perf events for a target and drains their ring buffers into records. It reads
 * /proc only through daemon/target/, and knows a source only as a struct event_source.
 *
 * The evlist is all the events of one recording: its source's, and the sideband events that report
 * tasks, mappings and modules.
 */
#ifndef OPLITE_DAEMON_PERF_EVLIST_H
#define OPLITE_DAEMON_PERF_EVLIST_H

#include "daemon/perf/event_source.h"
#include "daemon/perf/rings.h"
#include "daemon/records/decode.h"
#include "daemon/target/target.h"
#include "lib/tracefs/tracepoint.h"
#include "libpfm-glue/open/features.h"

struct open_event {
	int fd, cpu;
	enum event_role {
		ROLE_SOURCE,
		ROLE_TASK_SIDEBAND,
		ROLE_MODULE_SIDEBAND
	} role;
	uint64_t id;
};

/* What read(2) gives for one of our events. */
struct event_reading {
	uint64_t value, enabled, running, lost;
};

struct evlist {
	/* Set these in a zeroed one, and rings.pages. */
	struct event_source *source;
	struct target *target;
	struct stack_arena *arena;
	bool wants_module_sideband;

	bool is_whole_cpus; /* the events follow CPUs, and not tasks */
	struct rings rings;
	struct decoder decoder;
	struct group_reads group_reads;
	VECTOR(struct open_event) opened;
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
	bool may_have_overflowed; /* since its user last cleared this */
	/* By CPU: the losses that records have reported, less those of events that are closed. */
	VECTOR(int64_t) reported_lost;
	int_list filled_cpus; /* whose rings ever lacked room for a record */
	/* What evlist_drain_early has read, and by tid the latest switch sample in it. */
	struct record_batch early;
	struct table early_switches;
};

/* Sideband records arrive from here on; samples count only from evlist_start. */
struct error *evlist_open(struct evlist *evlist);
void evlist_start(struct evlist *evlist, uint64_t now);
struct error *evlist_drain(struct evlist *evlist, struct record_batch *records);
/*
 * Per-task events write from the moment that they are opened, so each step of a long attach calls
 * this. The first evlist_drain gives the records. It does nothing unless switches are recorded.
 */
struct error *evlist_drain_early(struct evlist *evlist);
/* perf_event_exit_cpu detaches an offline CPU's events for good, so they are reopened. */
struct error *evlist_reopen_cpu(struct evlist *evlist, int cpu);
void evlist_close_cpu(struct evlist *evlist, int cpu);
/* Stops the events and drains them a last time. */
struct error *evlist_stop(struct evlist *evlist, struct record_batch *records);
void evlist_deinit(struct evlist *evlist);

/* For sources. */

/* Sets when the event is enabled, whether children inherit it, and the fields that all share. */
void evlist_prepare_attr(const struct evlist *evlist, struct perf_event_attr *attr);
/* Takes the descriptor, also on failure, and sends its records to that CPU's ring. `id` may be
 * NULL. */
struct error *evlist_add(struct evlist *evlist, int fd, int cpu, struct stream stream,
			 uint64_t *id);
/* By the id that evlist_add gave. */
static inline const struct stream *evlist_stream(const struct evlist *evlist, uint64_t id)
{
	return table_find(&evlist->decoder.streams, &id);
}

/* Closes all of the source's events. What they have written can still be drained. */
void evlist_close_source(struct evlist *evlist);
/* The descriptors that a recording of this many threads takes in all. */
size_t evlist_descriptors_for(const struct evlist *evlist, size_t threads);
/* Zeroes if it cannot be read. */
struct event_reading event_read(int fd);
/* The same for any of its events, including one that reads its group. */
struct event_reading evlist_read(const struct evlist *evlist, int fd, uint64_t id);

#endif
