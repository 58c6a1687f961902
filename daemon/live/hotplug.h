/* Keeps the events of whole CPUs open as CPUs go offline and come back. */
#ifndef OPLITE_DAEMON_LIVE_HOTPLUG_H
#define OPLITE_DAEMON_LIVE_HOTPLUG_H

#include "daemon/perf/evlist.h"

struct hotplug {
	int fd; /* the uevent socket; -1 if it is unavailable */
	uint64_t next_check;
};

void hotplug_open(struct hotplug *hotplug);
void hotplug_close(struct hotplug *hotplug);
/* Notes each change in the batch. Sets *missed_records if a CPU ran unwatched for a moment. */
struct error *hotplug_pass(struct hotplug *hotplug, struct evlist *evlist,
			   struct record_batch *records, bool *missed_records);

#endif
