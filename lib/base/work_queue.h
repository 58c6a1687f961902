/* A bounded queue that hands heap objects from one thread to a worker thread of its own. */
#ifndef OPLITE_BASE_WORK_QUEUE_H
#define OPLITE_BASE_WORK_QUEUE_H

#include <stdbool.h>

#include "lib/base/error.h"

struct work_queue;

struct queue_worker {
	const char *name;
	/* After its first error it is not called again. */
	struct error *(*handle)(void *context, void *message);
	void (*dispose)(void *message);
	void *context;
	size_t capacity; /* in the unit of work_queue_send's `size` */
};

/* The worker starts with all signals but SIGBUS blocked. */
struct error *work_queue_open(const struct queue_worker *worker, struct work_queue **queue);
bool work_queue_is_full(struct work_queue *queue);
bool work_queue_has_failed(struct work_queue *queue);
/* Takes the message, and waits while the queue is full. Fails if the worker has failed. */
struct error *work_queue_send(struct work_queue *queue, void *message, size_t size);
/* The same, but a worker that sleeps is left to until the next send, or until much is waiting. */
struct error *work_queue_leave(struct work_queue *queue, void *message, size_t size);
/* Waits for the worker to finish what was sent, and gives its error. Accepts NULL. */
struct error *work_queue_close(struct work_queue *queue);

#endif
