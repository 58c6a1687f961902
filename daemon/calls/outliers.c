#include "daemon/calls/outliers.h"

#include "daemon/calls/call_trace.h"

enum {
	MAX_BENEATH_ONE = 10000,
	MAX_BENEATH_ALL = 200000, /* the N slowest share this */
	/* While the open calls of all threads hold more than MAX_HELD, each keeps only a few. */
	MAX_HELD = 500000,
	MAX_BENEATH_WHEN_FULL = 16
};

static size_t most_beneath(const struct calls *calls)
{
	size_t count = calls->slowest.limit;
	return count > MAX_BENEATH_ALL / MAX_BENEATH_ONE ? MAX_BENEATH_ALL / count
							 : MAX_BENEATH_ONE;
}

void outliers_forget_thread(struct calls *calls, struct caller *caller)
{
	calls->held -= caller->held.count;
	held_calls_truncate(&caller->held, 0);
	vector_free(&caller->held);
}

void outliers_begin_call(struct calls *calls, struct caller *caller, struct open_call *call)
{
	if (!caller->calls.count && caller->held.count)
		outliers_forget_thread(calls, caller);
	call->beneath = (struct calls_beneath){.first = caller->held.count,
					       .first_unsettled = caller->unsettled.count,
					       .level = (uint32_t)caller->calls.count};
}

/* Pruning at twice the limit spreads the cost of a sort over many calls. */
static struct error *limit_beneath(struct calls *calls, held_calls *held,
				   struct calls_beneath *parent)
{
	size_t limit = calls->held > MAX_HELD ? MAX_BENEATH_WHEN_FULL : most_beneath(calls);
	return held->count - parent->first >= 2 * limit
		       ? held_calls_prune(held, parent->first, limit, &parent->omitted)
		       : NULL;
}

static struct error *rank(struct calls *calls, held_calls *held, struct held_call call)
{
	if (!slowest_admits(&calls->slowest, &call)) {
		held_calls_truncate(held, 0);
		return NULL;
	}
	TRY(held_calls_prune(held, 0, most_beneath(calls), &call.row.omitted));
	TRY(held_calls_push(held, call));
	return slowest_add(&calls->slowest, held);
}

/* The faster calls have an allowance of their own, so that they crowd out no slow one. */
static struct error *trace(struct calls *calls, struct caller *caller, size_t first,
			   struct held_call call)
{
	held_calls *held = &caller->held;
	if (call_trace_claim(calls)) {
		uint64_t room = calls->options.plan->request->trace_limit - calls->traced_beneath;
		TRY(held_calls_prune(held, first, room < MAX_BENEATH_ONE ? room : MAX_BENEATH_ONE,
				     &call.row.omitted));
		calls->traced_beneath += held->count - first;
		TRY(held_calls_push(held, call));
		for (size_t i = first; i < held->count; i++)
			TRY(call_trace_store(calls, caller, &held->items[i]));
	}
	held_calls_truncate(held, first);
	return NULL;
}

static struct error *place(struct calls *calls, struct caller *caller, size_t first,
			   struct calls_beneath *parent, struct held_call call)
{
	held_calls *held = &caller->held;
	bool is_slow = call.length >= calls->options.plan->request->slower_than;
	if (is_slow && !calls->slowest.limit)
		return trace(calls, caller, first, call);
	if (parent) {
		TRY(held_calls_push(held, call));
		return limit_beneath(calls, held, parent);
	}
	if (is_slow)
		return rank(calls, held, call);
	held_calls_truncate(held, 0);
	return NULL;
}

static uint64_t later(uint64_t one, uint64_t other)
{
	return one > other ? one : other;
}

static struct calls_beneath *parent_of(struct caller *caller, const struct open_call *call)
{
	size_t above = call_stack_find_chosen(&caller->calls, call->beneath.level);
	return above ? &caller->calls.items[above - 1].beneath : NULL;
}

struct error *outliers_end_call(struct calls *calls, struct caller *caller,
				const struct open_call *call, const struct call *row)
{
	const struct calls_beneath *own = &call->beneath;
	struct calls_beneath *parent = parent_of(caller, call);
	uint64_t start = call->whole.start.values[READING_WALL], end = start + row->wall;
	/* With no exit, it lasted through its callees and, if nothing unwound it, to the end. */
	if (!row->returned && own->level < caller->calls.count)
		end = later(start, later(own->last_end, caller->watched_until));
	if (parent)
		parent->last_end = later(parent->last_end, end);
	struct held_call ended = {*row, end - start, (uint32_t)row->depth};
	ended.row.omitted = own->omitted;
	size_t before = caller->held.count;
	struct error *error = place(calls, caller, own->first, parent, ended);
	calls->held = calls->held - before + caller->held.count;
	return error;
}

/* With no caller left, each held subtree is an outermost call. Its root is its last item. */
static struct error *place_again(struct calls *calls, struct caller *caller, uint32_t level)
{
	held_calls orphans = caller->held;
	caller->held = (held_calls){0};
	struct error *error = NULL;
	for (size_t i = 0; !error && i < orphans.count; i++)
		error = orphans.items[i].level > level
				? held_calls_push(&caller->held, orphans.items[i])
				: place(calls, caller, 0, NULL, orphans.items[i]);
	held_calls_truncate(&orphans, 0);
	vector_free(&orphans);
	return error;
}

struct error *outliers_drop_call(struct calls *calls, struct caller *caller,
				 const struct open_call *call)
{
	struct calls_beneath *parent = parent_of(caller, call);
	size_t before = caller->held.count;
	held_calls_lift(&caller->held, call->beneath.first);
	if (parent) {
		parent->omitted += call->beneath.omitted;
		parent->last_end = later(parent->last_end, call->beneath.last_end);
	}
	struct error *error = parent ? limit_beneath(calls, &caller->held, parent)
				     : place_again(calls, caller, (uint32_t)call->depth);
	calls->held = calls->held - before + caller->held.count;
	return error;
}

struct carried_timing {
	uint32_t key; /* its old number */
};

static struct error *carry_list(held_calls *list, struct table *carried)
{
	vector_for_each(call, list) {
		const struct carried_timing *timing =
			table_upsert(carried, &call->row.timing, NULL);
		TRY_ALLOC(timing);
		call->row.timing = table_index(carried, timing) + 1;
	}
	return NULL;
}

/* An ended call stays with the timing row that counted it. Those rows get the first new numbers. */
struct error *outliers_carry_over(struct calls *calls, struct row_batch *last_batch)
{
	if (last_batch->point && keeps_outliers(calls))
		return error_new("a recording that keeps slow calls cannot be rotated");
	struct table carried DEINIT(table_deinit) = TABLE_OF(struct carried_timing);
	for (size_t i = 0; i < calls->threads.count; i++) {
		struct caller *caller = table_at(&calls->threads, i);
		TRY(carry_list(&caller->held, &carried));
		TRY(carry_list(&caller->unsettled, &carried));
	}
	vector_for_each(tree, &calls->slowest.timed)
		TRY(carry_list(tree, &carried));
	vector_for_each(tree, &calls->slowest.unended)
		TRY(carry_list(tree, &carried));
	for (size_t i = 0; i < carried.count; i++)
		TRY(vector_push(&last_batch->calls.carried_timings,
				((struct carried_timing *)table_at(&carried, i))->key));
	calls->aggregator.last_timing = (uint32_t)carried.count;
	return NULL;
}
