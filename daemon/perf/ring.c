#include "daemon/perf/ring.h"

#include <string.h>
#include <sys/mman.h>

bool ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page = (size_t)getpagesize();
	void *memory = mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return false;
	*ring = (struct ring){memory, (unsigned char *)memory + page, pages * page, false, false};
	return true;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->size + (size_t)getpagesize());
	*ring = (struct ring){0};
}

void ring_discard(struct ring *ring)
{
	__atomic_store_n(&ring->control->data_tail,
			 __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED),
			 __ATOMIC_RELEASE);
}

struct error *ring_drain(struct ring *ring, ring_visitor *visit, void *context)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	if (head == tail)
		return NULL;
	struct error *error = NULL;
	while (!error && tail != head) {
		/* Records are multiples of 8 bytes, so a header is never split. */
		size_t at = tail & (ring->size - 1), before_end = ring->size - at;
		struct perf_event_header header;
		memcpy(&header, ring->data + at, sizeof(header));
		if (header.size < sizeof(header) || header.size % 8 || header.size > head - tail ||
		    header.size > ring->size)
			return error_new("the kernel's sample buffer is corrupt");
		if (header.size <= before_end) {
			error = visit(context, ring->data + at, header.size);
		} else {
			unsigned char whole[UINT16_MAX];
			memcpy(whole, ring->data + at, before_end);
			memcpy(whole + before_end, ring->data, header.size - before_end);
			error = visit(context, whole, header.size);
		}
		tail += header.size;
	}
	/* The kernel has gone on writing meanwhile, so the ring is at its fullest only now. */
	uint64_t used = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) -
			ring->control->data_tail;
	ring->was_full = used > ring->size / 2;
	/* A record's size has 16 bits. */
	ring->lacked_room = ring->was_full && ring->size - used <= UINT16_MAX;
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	return error;
}
