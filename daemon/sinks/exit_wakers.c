#include "daemon/sinks/exit_wakers.h"

/* An exec that gains privilege also writes an EXIT record (begin_new_exec), and wakes nobody. */
#define LONGEST_EXIT SECOND

struct exit_wait {
	int32_t key, pid;
	struct awaited_task task;
	const char *waker;
	uint64_t exited;
};

void exit_wakers_init(struct exit_wakers *wakers)
{
	wakers->waits = TABLE_OF(struct exit_wait);
}

void exit_wakers_deinit(struct exit_wakers *wakers)
{
	table_deinit(&wakers->waits);
}

struct error *exit_wakers_begin(struct exit_wakers *wakers, const struct thread *thread,
				struct awaited_task task)
{
	if (task.kind == AWAITS_NO_TASK) {
		table_remove(&wakers->waits, &thread->key);
		return NULL;
	}
	struct exit_wait *wait = table_upsert(&wakers->waits, &thread->key, NULL);
	TRY_ALLOC(wait);
	*wait = (struct exit_wait){.key = thread->key, .pid = thread->process->pid, .task = task};
	return NULL;
}

/* A parent is woken only once its child's whole thread group has gone. */
static bool has_ended(const struct processes *processes, const struct process *process)
{
	for (size_t i = 0; process->threads > 1 && i < processes->threads.count; i++) {
		const struct thread *thread = table_at(&processes->threads, i);
		if (thread->process == process && !thread->exited &&
		    thread->execs == process->execs)
			return false;
	}
	return true;
}

/* The thread that names the exit, if it is one that this wait is for. */
static const struct thread *awaited_by(const struct exit_wait *wait,
				       const struct processes *processes,
				       const struct thread *thread, int32_t parent)
{
	int32_t pid = thread->process->pid;
	if (wait->task.kind == AWAITS_THREAD)
		return pid == wait->pid && thread->key == wait->task.id ? thread : NULL;
	if (parent != wait->pid || (wait->task.kind == AWAITS_CHILD && pid != wait->task.id) ||
	    !has_ended(processes, thread->process))
		return NULL;
	const struct thread *leader = table_find(&processes->threads, &pid);
	return leader && leader->process == thread->process ? leader : thread;
}

void exit_wakers_note_exit(struct exit_wakers *wakers, const struct processes *processes,
			   const struct record *exit)
{
	table_remove(&wakers->waits, &exit->tid);
	const struct thread *thread = table_find(&processes->threads, &exit->tid);
	for (size_t i = 0; thread && thread->process && i < wakers->waits.count; i++) {
		struct exit_wait *wait = table_at(&wakers->waits, i);
		const struct thread *waker = awaited_by(wait, processes, thread, exit->parent.pid);
		if (!waker)
			continue;
		/* Of two children, either may be the first to reach exit_notify. */
		bool is_certain =
			waker->name && (!wait->waker || !strcmp(wait->waker, waker->name));
		wait->waker = is_certain ? waker->name : "[exiting child]";
		wait->exited = exit->time;
	}
}

const char *exit_wakers_end(struct exit_wakers *wakers, int32_t tid, uint64_t time)
{
	const struct exit_wait *wait = table_find(&wakers->waits, &tid);
	if (!wait)
		return NULL;
	const char *waker = time < wait->exited + LONGEST_EXIT ? wait->waker : NULL;
	table_remove(&wakers->waits, &tid);
	return waker;
}

struct error *exit_wakers_carry_over(struct exit_wakers *wakers, struct pool *strings)
{
	for (size_t i = 0; i < wakers->waits.count; i++)
		TRY(pool_adopt(strings, &((struct exit_wait *)table_at(&wakers->waits, i))->waker));
	return NULL;
}
