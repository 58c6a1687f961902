/* The running kernel as a source of rounds: its rings, completed from /proc and /sys. */
#ifndef OPLITE_DAEMON_LIVE_LIVE_H
#define OPLITE_DAEMON_LIVE_LIVE_H

#include "daemon/live/hotplug.h"
#include "daemon/live/lost_exits.h"
#include "daemon/live/module_watch.h"
#include "daemon/perf/event_watch.h"
#include "daemon/perf/sampler.h"

struct live {
	struct sampler sampler;
	struct module_watch modules;
	bool watches_modules;
	struct hotplug hotplug;
	struct event_watch event_watch;
	uint64_t last_pass, last_exit, pause;
	uint64_t lost, overflowed; /* the first includes the second */
	uint64_t throttles;
	/* After a loss, each process is read from /proc again when it is next sampled. */
	uint64_t stale_since, next_rescan;
	bool rescan_is_due;
	struct table rescanned;
	struct lost_exits exits;
	bool has_noted_detach;
	bool is_always_on; /* set it once open, to wake less often while nothing is being mapped */
};

/*
 * `settings` has the members that a sampler's user sets. Call live_close even if this fails. The
 * round gets all that exists already.
 */
struct error *live_open(struct live *live, const struct sampler *settings,
			struct record_batch *records);
/* Sleeps until a ring fills, something else needs attention, or it is time to look anyway.
 * Gives whether the other descriptor, which may be -1, is readable. */
bool live_wait(struct live *live, bool for_rings, int other_fd);
struct error *live_read(struct live *live, struct record_batch *records);
struct error *live_stop(struct live *live, struct record_batch *records);
void live_close(struct live *live);

#endif
