/* Reads a perf_event ring. The only code that knows its barriers and its wrap-around. */
#ifndef OPLITE_DAEMON_PERF_RING_H
#define OPLITE_DAEMON_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

struct ring {
	struct perf_event_mmap_page *control;
	const unsigned char *data;
	size_t size;      /* of the data; a power of two */
	bool was_full;    /* or nearly, when it last had records to read */
	bool lacked_room; /* and so full that the next record may not have fitted */
};

/* Gives false and errno on failure. */
bool ring_map(struct ring *ring, int fd, size_t pages);
void ring_unmap(struct ring *ring);

typedef struct error *ring_visitor(void *context, const void *record, size_t size);
/* Visits each waiting record, in one piece, and then gives their room back to the kernel. */
struct error *ring_drain(struct ring *ring, ring_visitor *visit, void *context);
/* Frees its space without reading it. */
void ring_discard(struct ring *ring);

#endif
