#include "daemon/maps/tasks.h"

#include "daemon/target/proc.h"

void tasks_deinit(struct tasks *tasks)
{
	cgroups_deinit(&tasks->cgroups);
}

static struct batch_task describe_task(const struct tasks *tasks, const struct thread *thread)
{
	const struct process *process = thread->process;
	struct batch_task task = {.pid = process->pid,
				  .tid = thread->key,
				  .name = thread->name ? thread->name : "[unknown]",
				  .app_kind = process->kind,
				  .app = process->executable};
	if (process->pid == 0) {
		bool is_idle = !tasks->in_pid_namespace;
		task.name = task.app = is_idle ? "swapper" : "[outside this pid namespace]";
		task.app_kind = is_idle ? APP_IDLE : APP_UNKNOWN;
	} else if (process->pid < 0) {
		/* An exiting task, after __unhash_process has detached its pid. */
		task.name = task.app = "[exited]";
	} else if (!task.app || process->kind == APP_KERNEL_THREAD) {
		task.app = process->name_before_exec ? process->name_before_exec : task.name;
	} else if (process->pid == tasks->recorder_pid) {
		task.app_kind = APP_RECORDER;
	}
	return task;
}

struct error *tasks_find(struct tasks *tasks, struct thread *thread, uint64_t cgroup)
{
	if (thread->task && thread->cgroup == cgroup)
		return NULL;
	struct batch_task task = describe_task(tasks, thread);
	struct process *process = thread->process;
	if (!tasks->cgroups.is_offline && !process->has_asked_inner_pid &&
	    process->kind == APP_PROGRAM) {
		process->inner_pid = proc_inner_pid(process->pid);
		process->has_asked_inner_pid = true;
	}
	task.inner_pid = process->inner_pid;
	TRY(cgroups_path(&tasks->cgroups, cgroup, task.tid, &task.cgroup));
	TRY(vector_push(&tasks->batch->tasks, task));
	thread->task = ++tasks->count;
	thread->cgroup = cgroup;
	return NULL;
}

struct error *tasks_carry_over(struct tasks *tasks, const struct processes *processes)
{
	struct cgroups old DEINIT(cgroups_deinit) = tasks->cgroups;
	cgroups_init(&tasks->cgroups, old.strings, old.is_offline);
	tasks->count = 0;
	for (size_t i = 0; i < processes->threads.count; i++) {
		const struct thread *thread = table_at(&processes->threads, i);
		const char *path = cgroups_known_path(&old, thread->cgroup);
		if (path)
			TRY(cgroups_add(&tasks->cgroups, thread->cgroup, path));
	}
	return NULL;
}
