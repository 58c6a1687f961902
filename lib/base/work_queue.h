/* A bounded queue that hands heap objects from one thread to a worker thread of its own. */
#ifndef OPLITE_BASE_WORK_QUEUE_H
#define OPLITE_BASE_WORK_QUEUE_H

#include <stdbool.h>

#include "lib/base/error.h"

struct channel;

struct channel_worker {
	const char *name;
	/* After its first error it is not called again. */
	struct error *(*handle)(void *context, void *message);
	void (*dispose)(void *message);
	void *context;
	size_t capacity; /* in the unit of channel_send's `size` */
};

/* The worker starts with all signals blocked. */
struct error *channel_open(const struct channel_worker *worker, struct channel **channel);
bool channel_is_full(struct channel *channel);
bool channel_has_failed(struct channel *channel);
/* Takes the message, and waits while the channel is full. Fails if the worker has. */
struct error *channel_send(struct channel *channel, void *message, size_t size);
/* Waits for the worker to finish what was sent, and gives its error. Accepts NULL. */
struct error *channel_close(struct channel *channel);

#endif
