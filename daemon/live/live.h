/*
 * daemon/live/ turns the running kernel into batches of records. It drains an event source's rings,
 * and adds from /proc and /sys what the kernel does not announce: processes that ran already,
 * modules, CPUs that come and go, and whatever a full ring has lost. It runs on the main thread.
 */
#ifndef OPLITE_DAEMON_LIVE_LIVE_H
#define OPLITE_DAEMON_LIVE_LIVE_H

#include "daemon/live/hotplug.h"
#include "daemon/live/lost_exits.h"
#include "daemon/live/module_watch.h"
#include "daemon/perf/evlist.h"

/* All of it is borrowed. */
struct live_options {
	struct event_source *source;
	struct target *target;
	const struct pmu_list *pmus;
	struct stack_arena *arena;
	size_t ring_pages, wakeup_bytes; /* as in struct rings */
	bool is_always_on;               /* so it wakes less often while nothing is being mapped */
};

struct rescanned_process {
	int32_t key; /* a pid */
	uint64_t known_since;
};

struct live {
	struct event_source *source;
	struct target *target;
	const struct pmu_list *pmus;
	bool is_always_on;
	struct evlist evlist;
	struct module_watch modules;
	bool watches_modules;
	struct hotplug hotplug;
	uint64_t last_pass, last_exit, interval;
	uint64_t lost, overflowed; /* the first includes the second */
	uint64_t throttles;
	/* After a loss, each process is read from /proc again when it is next sampled. */
	uint64_t stale_since, next_rescan;
	bool rescan_is_due;
	struct table rescanned;
	struct lost_exits exits;
	bool has_noted_detach;
	uint64_t point_time, point_wall_time; /* of the last rotation point; 0 before the first */
};

/* Call live_close even if this fails. The batch gets all that exists already. */
struct error *live_open(struct live *live, const struct live_options *options,
			struct record_batch *records);
/* Sleeps until a ring fills, something else needs attention, or it is time to look anyway.
 * Gives whether the other descriptor, which may be -1, is readable. */
bool live_wait(struct live *live, bool for_rings, int other_fd);
struct error *live_read(struct live *live, struct record_batch *records);
struct error *live_stop(struct live *live, struct record_batch *records);
void live_close(struct live *live);

/* live_run.c */

/* Adds the machine, the target and all that the source says. `argv` is the recorder's own. */
struct error *live_describe(const struct live *live, char *const *argv,
			    struct run_description *description);
/* The first comes before evlist_start. */
struct error *live_rotation_point(struct live *live, uint64_t time, struct rotation_point **point);

#endif
