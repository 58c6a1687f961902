/*
 * One ring for each CPU, shared by that CPU's events (PERF_EVENT_IOC_SET_OUTPUT). Each belongs to a
 * dummy event of our own process, so it outlasts the target's threads and a CPU's time offline.
 */
#ifndef OPLITE_DAEMON_PERF_RINGS_H
#define OPLITE_DAEMON_PERF_RINGS_H

#include "daemon/perf/ring.h"
#include "lib/base/vector.h"

struct cpu_ring {
	int cpu, fd;
	struct ring ring;
};

/* Set `pages`, a power of two, in a zeroed one. */
struct rings {
	size_t pages;
	size_t wakeup_bytes; /* the watermark, if that is less than a quarter of a ring; or 0 */
	VECTOR(struct cpu_ring) all;
};

/* A dummy event with the same clock and sample_id layout as all of ours. */
struct perf_event_attr idle_event_attr(void);
void add_common_attributes(struct perf_event_attr *attr);

/* Lowers `pages` as far as the limit on locked memory requires. */
struct error *rings_open(struct rings *rings, const int_list *cpus);
struct error *rings_add(struct rings *rings, int cpu);
const struct cpu_ring *rings_find(const struct rings *rings, int cpu);
void rings_close(struct rings *rings);

struct pollfd;
/* Fills in an entry for each ring, and gives their number. Accepts NULL. */
size_t rings_watch(const struct rings *rings, struct pollfd *watched);

#endif
