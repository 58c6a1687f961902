#include "daemon/sinks/wakers.h"

#include "daemon/target/proc.h"

struct local_tid {
	int32_t key, tid;
};

struct outsider {
	int32_t key; /* its tid */
	const char *name;
};

void wakers_init(struct wakers *wakers, bool in_pid_namespace)
{
	*wakers = (struct wakers){in_pid_namespace, TABLE_OF(struct local_tid),
				  TABLE_OF(struct outsider)};
}

void wakers_deinit(struct wakers *wakers)
{
	table_deinit(&wakers->local_tids);
	table_deinit(&wakers->outsiders);
}

struct error *wakers_note_tid(struct wakers *wakers, int32_t global_tid, int32_t tid)
{
	if (!wakers->in_pid_namespace || !global_tid || tid <= 0)
		return NULL;
	struct local_tid *entry = table_upsert(&wakers->local_tids, &global_tid, NULL);
	TRY_ALLOC(entry);
	entry->tid = tid;
	return NULL;
}

int32_t wakers_local_tid(const struct wakers *wakers, int32_t global_tid)
{
	if (!wakers->in_pid_namespace)
		return global_tid;
	const struct local_tid *entry = table_find(&wakers->local_tids, &global_tid);
	return entry ? entry->tid : -1;
}

const char *wakers_name(struct wakers *wakers, const struct sink_context *context,
			const struct record *wakeup)
{
	static const char *const kinds[] = {[WAKER_TASK] = "[other task]",
					    [WAKER_IDLE] = "[idle]",
					    [WAKER_SOFTIRQ] = "[softirq]",
					    [WAKER_HARDIRQ] = "[hardirq]"};
	if (wakeup->wakeup.waker != WAKER_TASK || wakeup->tid <= 0)
		return kinds[wakeup->wakeup.waker];
	const struct thread *thread = table_find(&context->processes->threads, &wakeup->tid);
	if (thread && thread->name)
		return thread->name;
	bool is_new;
	struct outsider *outsider = table_upsert(&wakers->outsiders, &wakeup->tid, &is_new);
	struct proc_stat stat;
	if (outsider && is_new)
		outsider->name = proc_read_stat(wakeup->pid, wakeup->tid, &stat)
					 ? pool_intern(context->strings, stat.name)
					 : kinds[WAKER_TASK];
	return outsider ? outsider->name : NULL;
}

void wakers_forget(struct wakers *wakers, const struct processes *processes)
{
	table_clear(&wakers->outsiders);
	for (size_t i = wakers->local_tids.count; i--;) {
		struct local_tid entry = *(struct local_tid *)table_at(&wakers->local_tids, i);
		const struct thread *thread = table_find(&processes->threads, &entry.tid);
		if (!thread || thread->exited)
			table_remove(&wakers->local_tids, &entry.key);
	}
}
