#include "daemon/live/lost_exits.h"

#include <sys/syscall.h>
#include <unistd.h>

static bool is_of_thread(const struct record *record)
{
	enum record_type type = record->type;
	return record->pid > 0 && record->tid > 0 &&
	       (type == RECORD_SAMPLE || type == RECORD_HIT || type == RECORD_MAP ||
		type == RECORD_FORK || type == RECORD_RENAME || type == RECORD_EXEC ||
		type == RECORD_EXIT || type == RECORD_FOUND_THREAD);
}

/* A batch is not in time order, so a tid's latest fork and exit say whether it is in use. */
static struct error *note_threads(struct lost_exits *exits, const struct record_batch *records)
{
	struct seen_thread *thread = NULL;
	vector_for_each(record, &records->all) {
		if (!is_of_thread(record))
			continue;
		if (!thread || thread->key != record->tid)
			TRY_ALLOC(thread = table_upsert(&exits->threads, &record->tid, NULL));
		thread->pid = record->pid;
		bool begins = record->type == RECORD_FORK || record->type == RECORD_EXEC;
		if (begins && record->time > thread->forked)
			thread->forked = record->time;
		if (record->type == RECORD_EXIT && record->time > thread->exited)
			thread->exited = record->time;
	}
	return NULL;
}

/* tgkill with signal 0 only tests for existence, and is far faster than /proc. */
static bool has_gone(const struct seen_thread *thread)
{
	return syscall(SYS_tgkill, thread->pid, thread->key, 0) && errno == ESRCH;
}

struct error *lost_exits_pass(struct lost_exits *exits, bool missed_records,
			      struct record_batch *records)
{
	TRY(note_threads(exits, records));
	exits->is_check_due |= missed_records;
	uint64_t now = monotonic_now();
	if (now < exits->next_sweep)
		return NULL;
	exits->next_sweep = now + SECOND;
	for (size_t i = exits->threads.count; i--;) {
		struct seen_thread *thread = table_at(&exits->threads, i);
		int32_t tid = thread->key;
		if (thread->exited > thread->forked) {
			/* Its last samples can come a little after its exit. */
			if (thread->exited + SECOND < now)
				table_remove(&exits->threads, &tid);
		} else if (exits->is_check_due && has_gone(thread)) {
			thread->exited = now;
			struct record exit = {
				.type = RECORD_EXIT, .time = now, .pid = thread->pid, .tid = tid};
			TRY(record_batch_add(records, exit, NULL));
		}
	}
	exits->is_check_due = false;
	return NULL;
}
