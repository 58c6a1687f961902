#include "lib/base/work_queue.h"

#include <pthread.h>
#include <signal.h>

struct envelope {
	struct envelope *next;
	void *message;
	size_t size;
};

struct channel {
	struct channel_worker worker;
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
	struct channel *channel = argument;
	struct error *error = NULL;
	pthread_mutex_lock(&channel->lock);
	for (;;) {
		while (!channel->first && !channel->closing)
			pthread_cond_wait(&channel->has_work, &channel->lock);
		struct envelope *envelope = channel->first;
		if (!envelope)
			break;
		channel->first = envelope->next;
		if (!channel->first)
			channel->end = &channel->first;
		pthread_mutex_unlock(&channel->lock);

		if (!error)
			error = channel->worker.handle(channel->worker.context, envelope->message);
		channel->worker.dispose(envelope->message);

		pthread_mutex_lock(&channel->lock);
		channel->error = error;
		channel->load -= envelope->size;
		free(envelope);
		pthread_cond_signal(&channel->has_room);
	}
	pthread_mutex_unlock(&channel->lock);
	return NULL;
}

struct error *channel_open(const struct channel_worker *worker, struct channel **result)
{
	struct channel *channel CLEANUP(free) = malloc(sizeof(*channel));
	TRY_ALLOC(channel);
	*channel = (struct channel){
		.worker = *worker,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.end = &channel->first,
	};
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int cause = pthread_create(&channel->thread, NULL, work, channel);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (cause)
		return error_os(cause, "cannot start a thread");
	pthread_setname_np(channel->thread, worker->name);
	*result = TAKE(channel);
	return NULL;
}

bool channel_is_full(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	bool full = channel->load >= channel->worker.capacity;
	pthread_mutex_unlock(&channel->lock);
	return full;
}

bool channel_has_failed(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	bool failed = channel->error != NULL;
	pthread_mutex_unlock(&channel->lock);
	return failed;
}

struct error *channel_send(struct channel *channel, void *message, size_t size)
{
	struct envelope *envelope = malloc(sizeof(*envelope));
	if (!envelope) {
		channel->worker.dispose(message);
		return error_no_memory();
	}
	*envelope = (struct envelope){.message = message, .size = size};
	pthread_mutex_lock(&channel->lock);
	while (channel->load >= channel->worker.capacity)
		pthread_cond_wait(&channel->has_room, &channel->lock);
	*channel->end = envelope;
	channel->end = &envelope->next;
	channel->load += size;
	struct error *error = channel->error ? error_copy(channel->error) : NULL;
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_signal(&channel->has_work);
	return error;
}

struct error *channel_close(struct channel *channel)
{
	if (!channel)
		return NULL;
	pthread_mutex_lock(&channel->lock);
	channel->closing = true;
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_signal(&channel->has_work);
	pthread_join(channel->thread, NULL);
	struct error *error = channel->error;
	free(channel);
	return error;
}
