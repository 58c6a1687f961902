/*
 * Notices a hardware event that opened and yields nothing, because it gets no counter or because it
 * counts and never interrupts. Each kind of core is watched until the event has given a sample
 * there.
 */
#ifndef OPLITE_DAEMON_SAMPLING_EVENT_WATCH_H
#define OPLITE_DAEMON_SAMPLING_EVENT_WATCH_H

#include "daemon/records/record.h"

struct sampler;

/* A zeroed one is ready. */
struct event_watch {
	uint64_t next_look;
	uint64_t forks;
	VECTOR(struct event_health) health; /* by event and then kind of core */
	bool has_looked, reads_all;
};

void event_watch_deinit(struct event_watch *watch);
/* Reads the counters if that is due. Call it before a drain, which brings all that they caused. */
struct error *event_watch_look(struct event_watch *watch, const struct sampler *sampler,
			       bool is_last);
/* After each drain. Adds a note to the batch for each fault that is new. */
struct error *event_watch_judge(struct event_watch *watch, const struct sampler *sampler,
				bool is_last, struct record_batch *records);

#endif
