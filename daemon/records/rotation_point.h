/* A moment at which one file ends and the next begins, with all that their rows need to know. */
#ifndef OPLITE_DAEMON_RECORDS_ROTATION_POINT_H
#define OPLITE_DAEMON_RECORDS_ROTATION_POINT_H

#include "daemon/perf/sampler.h"

/* One allocation, as it travels from the main thread to the writer. */
struct rotation_point {
	uint64_t wall_time;
	/* Of the period that ends. */
	uint64_t duration;
	struct event_usage usage[MAX_EVENTS];
	double kernel_share;             /* of the target's CPU time, from 0 to 1; 0 if unknown */
	struct optional_i32 exit_status; /* of the command, at the last seam */
	bool was_stopped;
	char saved_as[NAME_MAX + 1]; /* empty unless the user has named it */
	/* Of the one that begins. */
	size_t cpu_count;
	int cpus[];
};

/* Zeroed before the first, which is the start of the recording. */
struct last_rotation {
	uint64_t time, wall_time;
	struct event_usage usage[MAX_EVENTS];
	struct cpu_times cpu_times;
};

struct error *rotation_point_create(struct last_rotation *last, const struct sampler *sampler,
				    uint64_t time, struct rotation_point **point);

#endif
