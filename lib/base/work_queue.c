#include "lib/base/work_queue.h"

#include <pthread.h>
#include <signal.h>

/* The part of its capacity that a queue may hold without waking its worker. */
enum {
	QUIET_LOAD_DIVISOR = 8
};

struct envelope {
	struct envelope *next;
	void *message;
	size_t size;
};

struct work_queue {
	struct queue_worker worker;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_room;
	struct envelope *first, **end;
	size_t load;
	bool closing;
	struct error *error; /* set by the worker, once */
};

static void *work(void *argument)
{
	struct work_queue *queue = argument;
	struct error *error = NULL;
	pthread_mutex_lock(&queue->lock);
	for (;;) {
		while (!queue->first && !queue->closing)
			pthread_cond_wait(&queue->has_work, &queue->lock);
		struct envelope *envelope = queue->first;
		if (!envelope)
			break;
		queue->first = envelope->next;
		if (!queue->first)
			queue->end = &queue->first;
		pthread_mutex_unlock(&queue->lock);

		if (!error)
			error = queue->worker.handle(queue->worker.context, envelope->message);
		queue->worker.dispose(envelope->message);

		pthread_mutex_lock(&queue->lock);
		queue->error = error;
		queue->load -= envelope->size;
		free(envelope);
		pthread_cond_signal(&queue->has_room);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

struct error *work_queue_open(const struct queue_worker *worker, struct work_queue **result)
{
	struct work_queue *queue CLEANUP(free) = malloc(sizeof(*queue));
	TRY_ALLOC(queue);
	*queue = (struct work_queue){
		.worker = *worker,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.end = &queue->first,
	};
	sigset_t all, before;
	sigfillset(&all);
	sigdelset(&all, SIGBUS); /* see bus_guard.h */
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int cause = pthread_create(&queue->thread, NULL, work, queue);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (cause)
		return error_os(cause, "cannot start a thread");
	pthread_setname_np(queue->thread, worker->name);
	*result = TAKE(queue);
	return NULL;
}

bool work_queue_is_full(struct work_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	bool full = queue->load >= queue->worker.capacity;
	pthread_mutex_unlock(&queue->lock);
	return full;
}

bool work_queue_has_failed(struct work_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	bool failed = queue->error != NULL;
	pthread_mutex_unlock(&queue->lock);
	return failed;
}

static struct error *enqueue(struct work_queue *queue, void *message, size_t size, bool wakes)
{
	struct envelope *envelope = malloc(sizeof(*envelope));
	if (!envelope) {
		queue->worker.dispose(message);
		return error_no_memory();
	}
	*envelope = (struct envelope){.message = message, .size = size};
	pthread_mutex_lock(&queue->lock);
	while (queue->load >= queue->worker.capacity)
		pthread_cond_wait(&queue->has_room, &queue->lock);
	*queue->end = envelope;
	queue->end = &envelope->next;
	queue->load += size;
	wakes |= queue->load >= queue->worker.capacity / QUIET_LOAD_DIVISOR;
	struct error *error = queue->error ? error_copy(queue->error) : NULL;
	pthread_mutex_unlock(&queue->lock);
	if (wakes)
		pthread_cond_signal(&queue->has_work);
	return error;
}

struct error *work_queue_send(struct work_queue *queue, void *message, size_t size)
{
	return enqueue(queue, message, size, true);
}

struct error *work_queue_leave(struct work_queue *queue, void *message, size_t size)
{
	return enqueue(queue, message, size, false);
}

struct error *work_queue_close(struct work_queue *queue)
{
	if (!queue)
		return NULL;
	pthread_mutex_lock(&queue->lock);
	queue->closing = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_work);
	pthread_join(queue->thread, NULL);
	struct error *error = queue->error;
	free(queue);
	return error;
}
