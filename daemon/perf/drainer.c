#include "daemon/perf/drainer.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "lib/base/work_queue.h"

static struct error *drain_until_stopped(void *context, void *message)
{
	(void)message;
	struct drainer *drainer = context;
	const struct rings *rings = &drainer->evlist->rings;
	struct pollfd watched[1 + rings->all.count];
	watched[0] = (struct pollfd){drainer->stop_fd, POLLIN, 0};
	size_t count = 1 + rings_watch(rings, watched + 1);
	while (record_batch_size(drainer->records) < MAX_WAITING_BYTES) {
		if (poll(watched, count, -1) < 0 && errno != EINTR)
			return error_os(errno, "cannot wait for samples");
		if (watched[0].revents)
			break;
		TRY(evlist_drain(drainer->evlist, drainer->records));
	}
	return NULL;
}

struct error *drainer_start(struct drainer *drainer, struct evlist *evlist,
			    struct record_batch *records)
{
	*drainer = (struct drainer){evlist, records, NULL, eventfd(0, EFD_CLOEXEC)};
	if (drainer->stop_fd < 0)
		return error_os(errno, "cannot create an eventfd");
	struct queue_worker worker = {"oplite-drain", drain_until_stopped, free, drainer, 1};
	struct error *error = work_queue_open(&worker, &drainer->queue);
	if (!error)
		error = work_queue_send(drainer->queue, NULL, 1);
	if (error)
		error_free(drainer_stop(drainer));
	return error;
}

struct error *drainer_stop(struct drainer *drainer)
{
	eventfd_write(drainer->stop_fd, 1);
	struct error *error = work_queue_close(TAKE(drainer->queue));
	close_fd(&drainer->stop_fd);
	return error;
}
