#include "daemon/perf/group_read.h"

#include <time.h>

enum {
	MAX_TRIES = 200,
	PAUSE_NS = 500000
};

size_t group_read(int fd, struct group_reading *reading)
{
	/* __perf_read_group_add fails while an exiting child's copy of the group is taken apart. */
	ssize_t length = read(fd, reading, sizeof(*reading));
	for (int tries = 1; length < 0 && errno == ECHILD && tries < MAX_TRIES; tries++) {
		nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
		length = read(fd, reading, sizeof(*reading));
	}
	size_t head = offsetof(struct group_reading, words);
	if (length > (ssize_t)head && reading->members)
		return ((size_t)length - head) / sizeof(uint64_t) / reading->members;
	errno = length < 0 ? errno : EIO;
	return 0;
}
