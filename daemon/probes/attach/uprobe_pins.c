#include "daemon/probes/attach/uprobe_pins.h"

#include "daemon/probes/attach/attach.h"
#include "lib/base/clock.h"

static const enum channel_id user_channels[] = {CHANNEL_USER_RETURN, CHANNEL_USER_POINT,
						CHANNEL_USER_ENTRY};

struct anchor {
	int32_t key;
	int fds[ARRAY_LENGTH(user_channels)];
};

/* A thread whose events may be swapped with those of a process that has no anchor yet. */
struct swappable {
	int32_t key;
	uint64_t until;
};

void anchors_init(struct anchors *anchors, const struct probe_channels *channels)
{
	*anchors =
		(struct anchors){channels, TABLE_OF(struct anchor), TABLE_OF(struct swappable), 0};
}

static void remove_anchor(struct anchors *anchors, int32_t tid)
{
	struct anchor *anchor = table_find(&anchors->by_thread, &tid);
	for (size_t i = 0; anchor && i < ARRAY_LENGTH(user_channels); i++)
		close_fd(&anchor->fds[i]);
	if (anchor)
		table_remove(&anchors->by_thread, &tid);
}

void anchors_deinit(struct anchors *anchors)
{
	while (anchors->by_thread.count)
		remove_anchor(anchors, ((struct anchor *)table_at(&anchors->by_thread, 0))->key);
	table_deinit(&anchors->by_thread);
	table_deinit(&anchors->swappable);
}

struct error *anchors_add(struct anchors *anchors, int32_t tid)
{
	bool is_new = false;
	struct anchor *anchor = NULL;
	if (anchors->channels)
		TRY_ALLOC(anchor = table_upsert(&anchors->by_thread, &tid, &is_new));
	for (size_t i = 0; is_new && i < ARRAY_LENGTH(user_channels); i++) {
		struct perf_event_attr attr = channel_attr(anchors->channels, user_channels[i],
							   &(struct stack_options){0});
		attr.disabled = 1;
		anchor->fds[i] = attr.config ? perf_open(&attr, tid, -1, -1, 0) : -1;
		anchors->early_exits += attr.config && anchor->fds[i] < 0 && errno != ESRCH;
	}
	return NULL;
}

static bool has_anchor(const struct anchors *anchors, int32_t tid)
{
	return table_find(&anchors->by_thread, &tid);
}

static struct error *mark_swappable(struct anchors *anchors, int32_t tid)
{
	struct swappable *thread = table_upsert(&anchors->swappable, &tid, NULL);
	TRY_ALLOC(thread);
	thread->until = UINT64_MAX;
	return NULL;
}

/* What a thread with an anchor starts is no copy of it, and is never swapped with it. */
static struct error *count_early_exits(struct anchors *anchors, const struct round *round)
{
	vector_for_each(fork, &round->records) {
		if (fork->type == RECORD_FORK && !has_anchor(anchors, fork->parent.tid) &&
		    !has_anchor(anchors, fork->pid)) {
			TRY(mark_swappable(anchors, fork->tid));
			TRY(mark_swappable(anchors, fork->parent.tid));
		}
	}
	vector_for_each(exit, &round->records) {
		const struct swappable *thread =
			exit->type == RECORD_EXIT ? table_find(&anchors->swappable, &exit->tid)
						  : NULL;
		anchors->early_exits += thread && exit->time < thread->until;
	}
	return NULL;
}

struct error *anchors_pass(struct anchors *anchors, const struct round *round)
{
	if (!anchors->channels)
		return NULL;
	TRY(count_early_exits(anchors, round));
	vector_for_each(record, &round->records) {
		if (record->type == RECORD_FORK && record->pid == record->tid)
			TRY(anchors_add(anchors, record->pid));
	}
	uint64_t now = monotonic_now();
	vector_for_each(record, &round->records) {
		if (record->type == RECORD_EXIT)
			remove_anchor(anchors, record->tid);
	}
	for (size_t i = anchors->swappable.count; i--;) {
		struct swappable *thread = table_at(&anchors->swappable, i);
		if (thread->until == UINT64_MAX)
			thread->until = now;
		else
			table_remove(&anchors->swappable, &(int32_t){thread->key});
	}
	return NULL;
}
