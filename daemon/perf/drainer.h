/* Drains the rings on a thread of its own, while the main thread has to wait for the disk. */
#ifndef OPLITE_DAEMON_PERF_DRAINER_H
#define OPLITE_DAEMON_PERF_DRAINER_H

#include "daemon/perf/evlist.h"

struct drainer {
	struct evlist *evlist;
	struct record_batch *records;
	struct work_queue *queue;
	int stop_fd;
};

/* The events and the batch are that thread's until drainer_stop. It rests once the batch has
 * MAX_WAITING_BYTES. */
struct error *drainer_start(struct drainer *drainer, struct evlist *evlist,
			    struct record_batch *records);
struct error *drainer_stop(struct drainer *drainer);

#endif
