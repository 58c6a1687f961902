/*
 * Wakes the recorder as soon as a few tasks have started or ended, because a burst of short tasks
 * can be over before its next pass. A wake-up watermark belongs to a ring buffer and not to an
 * event, so the FORK and EXIT records are sent a second time, to small rings of their own.
 */
#ifndef OPLITE_DAEMON_SAMPLING_TASK_ALARM_H
#define OPLITE_DAEMON_SAMPLING_TASK_ALARM_H

#include "daemon/perf/rings.h"

/* A zeroed one is ready. */
struct task_alarm {
	struct rings rings;
	int_list events;
	bool is_incomplete; /* the kernel refused a part, as when locked memory is short */
};

/* For a thread and its descendants on one CPU. */
struct error *task_alarm_add(struct task_alarm *alarm, int tid, int cpu);
/* Makes room for more records. */
void task_alarm_reset(struct task_alarm *alarm);
void task_alarm_deinit(struct task_alarm *alarm);

#endif
