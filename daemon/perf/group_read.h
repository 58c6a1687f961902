/* read(2) of an event with PERF_FORMAT_GROUP, which gives all of its group at one moment. */
#ifndef OPLITE_DAEMON_PERF_GROUP_READ_H
#define OPLITE_DAEMON_PERF_GROUP_READ_H

#include "libpfm-glue/event.h"

/* With both of the times in its read format. */
struct group_reading {
	uint64_t members, enabled, running;
	uint64_t words[3 * MAX_EVENTS]; /* each member's value, and then any id and lost count */
};

/* Gives how many words each member has, or 0 with errno set. */
size_t group_read(int fd, struct group_reading *reading);

#endif
