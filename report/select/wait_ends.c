#include "report/select/wait_ends.h"

#include "report/load/label_sets.h"
#include "report/select/recordings.h"

struct thread_second {
	struct thread_second_key {
		row_id recording;
		int32_t tid;
		uint64_t slice;
	} key;
	/* The blocked part with which the second begins. `head_stack` is 0 if there is none. */
	row_id head_stack, head_labels;
	bool head_is_woken, head_goes_on;
	/* The part that is still blocked at its end, and the labels of that wait's last part. */
	row_id tail_stack, final_labels;
};

static struct thread_second_key key_of(const struct wait_ends *ends, const struct sample *row)
{
	const struct profile *profile = ends->profile;
	row_id recording = ends->recordings.items[profile->events.items[row->event].run];
	return (struct thread_second_key){recording, profile->tasks.items[row->task].tid,
					  row->slice};
}

static bool is_blocked(const struct profile *profile, row_id labels)
{
	const char *state = label_set_value(profile, labels, STATE_LABEL);
	return state && strcmp(state, STATE_RUNNABLE) != 0;
}

static bool fills_its_second(const struct profile *profile, const struct sample *row,
			     struct sample_time time)
{
	const struct run *run = profile_run_of_event(profile, row->event);
	return time.offset + time.weight + wait_end_tolerance(run, time.weight) >= SECOND;
}

static struct error *add_row(void *context, const struct sample *row)
{
	struct wait_ends *ends = context;
	const struct profile *profile = ends->profile;
	if (!row->times || !profile->events.items[row->event].is_off_cpu ||
	    !is_blocked(profile, row->labels))
		return NULL;
	bool is_woken = label_set_value(profile, row->labels, WAKER_LABEL);
	struct thread_second_key key = key_of(ends, row), before = key;
	before.slice--;
	for (const struct sample_time *own = row->times; own < row->times + row->count; own++) {
		bool goes_on = !is_woken && fills_its_second(profile, row, *own);
		if (own->offset && !goes_on)
			continue;
		struct thread_second *second = table_upsert(&ends->seconds, &key, NULL);
		TRY_ALLOC(second);
		if (goes_on)
			second->tail_stack = row->stack;
		/* Several short waits can share the first tick, and then the stack decides. */
		const struct thread_second *previous = table_find(&ends->seconds, &before);
		bool is_better = !second->head_stack ||
				 (previous && previous->tail_stack == row->stack &&
				  (previous->tail_stack != second->head_stack || is_woken));
		if (own->offset || !is_better)
			continue;
		second->head_stack = row->stack;
		second->head_labels = row->labels;
		second->head_is_woken = is_woken;
		second->head_goes_on = goes_on;
	}
	return NULL;
}

static int compare_latest_first(const void *left, const void *right)
{
	const struct thread_second *const *a = left, *const *b = right;
	return COMPARE((*b)->key.slice, (*a)->key.slice);
}

struct error *wait_ends_find(struct wait_ends *ends, const struct profile *profile,
			     uint64_t first_slice)
{
	*ends = (struct wait_ends){.profile = profile, .seconds = TABLE_OF(struct thread_second)};
	if (!find_label_key(profile, WAKER_LABEL))
		return NULL;
	TRY(recordings_find(profile, &ends->recordings));
	TRY(profile_scan(profile, &(struct profile_scan){.detailed = true,
							 .with_times = true,
							 .first_slice = first_slice,
							 .end_slice = UINT64_MAX,
							 .on_sample = add_row,
							 .context = ends}));
	VECTOR(struct thread_second *) order CLEANUP_VECTOR = {0};
	for (size_t i = 0; i < ends->seconds.count; i++)
		TRY(vector_push(&order, (struct thread_second *)table_at(&ends->seconds, i)));
	vector_sort(&order, compare_latest_first);
	vector_for_each(second, &order) {
		struct thread_second_key key = (*second)->key;
		key.slice++;
		const struct thread_second *next = table_find(&ends->seconds, &key);
		if (next && (*second)->tail_stack)
			(*second)->final_labels = next->head_is_woken  ? next->head_labels
						  : next->head_goes_on ? next->final_labels
								       : 0;
	}
	return NULL;
}

void wait_ends_deinit(struct wait_ends *ends)
{
	table_deinit(&ends->seconds);
	vector_free(&ends->recordings);
}

row_id wait_ends_labels(const struct wait_ends *ends, const struct sample *row,
			struct sample_time time)
{
	const struct profile *profile = ends->profile;
	if (!ends->seconds.count || !fills_its_second(profile, row, time))
		return row->labels;
	struct thread_second_key key = key_of(ends, row);
	const struct thread_second *second = table_find(&ends->seconds, &key);
	bool is_tail = second && second->final_labels && second->tail_stack == row->stack &&
		       is_blocked(profile, row->labels) &&
		       !label_set_value(profile, row->labels, WAKER_LABEL);
	return is_tail ? second->final_labels : row->labels;
}
