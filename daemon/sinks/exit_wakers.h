/*
 * do_exit removes a task's events (perf_event_exit_task) before it wakes a joining thread (exit_mm)
 * or its parent (exit_notify), so only events on whole CPUs trace those wake-ups. This finds their
 * wakers from EXIT records, for waits whose call names the task.
 */
#ifndef OPLITE_DAEMON_SINKS_EXIT_WAKERS_H
#define OPLITE_DAEMON_SINKS_EXIT_WAKERS_H

#include "daemon/maps/processes.h"
#include "daemon/sinks/wait_calls.h"

struct exit_wakers {
	struct table waits; /* by the waiting thread's tid */
};

void exit_wakers_init(struct exit_wakers *wakers);
void exit_wakers_deinit(struct exit_wakers *wakers);
/* Replaces the thread's earlier wait. */
struct error *exit_wakers_begin(struct exit_wakers *wakers, const struct thread *thread,
				struct awaited_task task);
/* After the processes have taken the record in. */
void exit_wakers_note_exit(struct exit_wakers *wakers, const struct processes *processes,
			   const struct record *exit);
/* The thread runs again. Gives the name of the task whose exit woke it, or NULL. */
const char *exit_wakers_end(struct exit_wakers *wakers, int32_t tid, uint64_t time);
/* Moves the names to the pool of a compaction. */
struct error *exit_wakers_carry_over(struct exit_wakers *wakers, struct pool *strings);

#endif
