/* Gives each thread a numbered row, and a new one when its name, program or cgroup changes. */
#ifndef OPLITE_DAEMON_MAPS_TASKS_H
#define OPLITE_DAEMON_MAPS_TASKS_H

#include "daemon/maps/processes.h"
#include "daemon/target/cgroups.h"

struct tasks {
	/* Set these three, and then call cgroups_init. */
	struct row_batch *batch;
	int32_t recorder_pid;  /* whose samples are set apart; 0 for none */
	bool in_pid_namespace; /* pid 0 then means a task that we cannot see, and not the idle task
				*/
	struct cgroups cgroups;
	uint32_t count;
};

void tasks_deinit(struct tasks *tasks);
/* Sets thread->task. */
struct error *tasks_find(struct tasks *tasks, struct thread *thread, uint64_t cgroup);
/* For a compaction: forgets all tasks, and the cgroups that hold none of these threads. */
struct error *tasks_carry_over(struct tasks *tasks, const struct processes *processes);

#endif
