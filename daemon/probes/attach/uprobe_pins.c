#include "daemon/probes/attach/uprobe_pins.h"

#include "daemon/probes/attach/attach.h"
#include "lib/base/clock.h"

static const enum hit_kind user_events[] = {HIT_USER_RETURN, HIT_USER_POINT, HIT_USER_ENTRY};

struct pin {
	int32_t key;
	int fds[ARRAY_LENGTH(user_events)];
};

/* A thread whose perf context may be swapped with that of a process with no uprobe pin yet. */
struct swappable {
	int32_t key;
	uint64_t until;
};

void uprobe_pins_init(struct uprobe_pins *uprobe_pins, const struct probe_events *probe_events)
{
	*uprobe_pins = (struct uprobe_pins){probe_events, TABLE_OF(struct pin),
					    TABLE_OF(struct swappable), 0};
}

static void remove_pin(struct uprobe_pins *uprobe_pins, int32_t tid)
{
	struct pin *pin = table_find(&uprobe_pins->by_thread, &tid);
	for (size_t i = 0; pin && i < ARRAY_LENGTH(user_events); i++)
		close_fd(&pin->fds[i]);
	if (pin)
		table_remove(&uprobe_pins->by_thread, &tid);
}

void uprobe_pins_deinit(struct uprobe_pins *uprobe_pins)
{
	while (uprobe_pins->by_thread.count)
		remove_pin(uprobe_pins, ((struct pin *)table_at(&uprobe_pins->by_thread, 0))->key);
	table_deinit(&uprobe_pins->by_thread);
	table_deinit(&uprobe_pins->swappable);
}

struct error *uprobe_pins_add(struct uprobe_pins *uprobe_pins, int32_t tid)
{
	bool is_new = false;
	struct pin *pin = NULL;
	if (uprobe_pins->probe_events)
		TRY_ALLOC(pin = table_upsert(&uprobe_pins->by_thread, &tid, &is_new));
	for (size_t i = 0; is_new && i < ARRAY_LENGTH(user_events); i++) {
		struct perf_event_attr attr = probe_event_attr(
			uprobe_pins->probe_events, user_events[i], &(struct stack_options){0});
		attr.disabled = 1;
		pin->fds[i] = attr.config ? perf_open(&attr, tid, -1, -1, 0) : -1;
		uprobe_pins->early_exits += attr.config && pin->fds[i] < 0 && errno != ESRCH;
	}
	return NULL;
}

static bool has_pin(const struct uprobe_pins *uprobe_pins, int32_t tid)
{
	return table_find(&uprobe_pins->by_thread, &tid);
}

static struct error *mark_swappable(struct uprobe_pins *uprobe_pins, int32_t tid)
{
	struct swappable *thread = table_upsert(&uprobe_pins->swappable, &tid, NULL);
	TRY_ALLOC(thread);
	thread->until = UINT64_MAX;
	return NULL;
}

/* A pinned thread's child gets no cloned context, so context_equiv never allows a swap with it. */
static struct error *count_early_exits(struct uprobe_pins *uprobe_pins,
				       const struct record_batch *records)
{
	vector_for_each(fork, &records->all) {
		if (fork->type == RECORD_FORK && !has_pin(uprobe_pins, fork->parent.tid) &&
		    !has_pin(uprobe_pins, fork->pid)) {
			TRY(mark_swappable(uprobe_pins, fork->tid));
			TRY(mark_swappable(uprobe_pins, fork->parent.tid));
		}
	}
	vector_for_each(exit, &records->all) {
		const struct swappable *thread =
			exit->type == RECORD_EXIT ? table_find(&uprobe_pins->swappable, &exit->tid)
						  : NULL;
		uprobe_pins->early_exits += thread && exit->time < thread->until;
	}
	return NULL;
}

struct error *uprobe_pins_pass(struct uprobe_pins *uprobe_pins, const struct record_batch *records)
{
	if (!uprobe_pins->probe_events)
		return NULL;
	TRY(count_early_exits(uprobe_pins, records));
	vector_for_each(record, &records->all) {
		if (record->type == RECORD_FORK && record->pid == record->tid)
			TRY(uprobe_pins_add(uprobe_pins, record->pid));
	}
	uint64_t now = monotonic_now();
	vector_for_each(record, &records->all) {
		if (record->type == RECORD_EXIT)
			remove_pin(uprobe_pins, record->tid);
	}
	for (size_t i = uprobe_pins->swappable.count; i--;) {
		struct swappable *thread = table_at(&uprobe_pins->swappable, i);
		if (thread->until == UINT64_MAX)
			thread->until = now;
		else
			table_remove(&uprobe_pins->swappable, &(int32_t){thread->key});
	}
	return NULL;
}
