#include "daemon/sampling/task_alarm.h"

#include <sys/ioctl.h>

#include "libpfm-glue/open/negotiate.h"

enum {
	TASK_RECORD_BYTES = 32,
	RECORDS_PER_ALARM = 4
};

struct error *task_alarm_add(struct task_alarm *alarm, int tid, int cpu)
{
	alarm->rings.pages = 1;
	/* The kernel wakes a reader only once it is past the watermark. */
	alarm->rings.wakeup_bytes = RECORDS_PER_ALARM * TASK_RECORD_BYTES - 1;
	if (!rings_find(&alarm->rings, cpu))
		error_free(rings_add(&alarm->rings, cpu));
	const struct cpu_ring *ring = rings_find(&alarm->rings, cpu);
	struct perf_event_attr attr = idle_event_attr();
	attr.sample_id_all = 0;
	attr.task = attr.inherit = 1;
	int fd CLEANUP(close) = ring ? perf_open(&attr, tid, cpu, -1, 0) : -1;
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd)) {
		alarm->is_incomplete = true;
		return NULL;
	}
	TRY(vector_push(&alarm->events, fd));
	take_fd(&fd);
	return NULL;
}

void task_alarm_reset(struct task_alarm *alarm)
{
	vector_for_each(ring, &alarm->rings.all)
		ring_discard(&ring->ring);
}

void task_alarm_deinit(struct task_alarm *alarm)
{
	vector_for_each(fd, &alarm->events)
		close(*fd);
	vector_free(&alarm->events);
	rings_close(&alarm->rings);
}
