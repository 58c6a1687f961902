#include "report/aggregate/wait_rows.h"

#include <math.h>

#include "report/aggregate/wait_site.h"
#include "report/common/labels.h"
#include "report/load/label_sets.h"
#include "report/select/recordings.h"
#include "report/select/wait_cuts.h"

/* What all the parts in one sample group share. */
struct group_facts {
	uint32_t row;
	const char *waker;
	bool is_runnable;
};

struct chosen_row {
	struct wait_row row;
	bool is_chosen; /* by -i and -e */
};

struct waker_sum {
	struct waker_sum_key {
		const char *waker;
		uint64_t row;
	} key;
	uint64_t blocked;
};

/* A wait so far. */
struct open_wait {
	const struct moment_sample *last; /* NULL if there is no such wait */
	uint64_t length;
};

struct thread_waits {
	struct thread_waits_key {
		row_id recording;
		int32_t tid;
	} key;
	struct open_wait blocked; /* the latest, which its runnable part will follow */
	struct wait_cut cut;
	uint64_t length_at_cut;
};

struct builder {
	struct report *report;
	struct table rows, wakers, threads;
	id_list recordings;
	VECTOR(struct group_facts) groups;
	VECTOR(const struct moment_sample *) parts;
};

static void builder_deinit(struct builder *builder)
{
	table_deinit(&builder->rows);
	table_deinit(&builder->wakers);
	table_deinit(&builder->threads);
	vector_free(&builder->recordings);
	vector_free(&builder->groups);
	vector_free(&builder->parts);
}

double waker_percent(const struct wait_row *row)
{
	return row->waker ? 100 * (double)row->waker_blocked / (double)row->blocked : NAN;
}

const char *waker_label(struct pool *strings, const struct wait_row *row)
{
	return waker_percent(row) < 99.5
		       ? pool_format(strings, "%s (%.0f%%)", row->waker, waker_percent(row))
		       : pool_intern(strings, row->waker ? row->waker : "-");
}

bool profile_has_waits(const struct profile *profile)
{
	profile_for_each(event, &profile->events) {
		if (event->is_off_cpu)
			return true;
	}
	return false;
}

void wait_rows_prepare_sums(struct selection_options *options)
{
	options->needed |= BY_OFF_CPU;
	options->merged |= BY_CPU | BY_THREAD | BY_PID;
	options->lists_choose_rows = true;
	options->detail = WHOLE_STACKS;
}

void wait_rows_prepare_selection(struct selection_options *options)
{
	wait_rows_prepare_sums(options);
	options->needed |= BY_LABELS;
	options->keeps_moments = true;
}

static struct error *name_frame(struct report *report, row_id id, const char **name)
{
	const struct frame *frame = &report->profile->frames.items[id];
	if (id)
		TRY_ALLOC(*name = symbol_label(report, frame->image, frame->symbol));
	return pool_adopt(&report->strings, name);
}

/* -i wants either function, and -e neither. */
static bool is_chosen(const struct report *report, struct wait_site site)
{
	const struct profile *profile = report->profile;
	const struct symbol *symbols = profile->symbols.items;
	const struct symbol *function = &symbols[profile->frames.items[site.function].symbol],
			    *caller = &symbols[profile->frames.items[site.caller].symbol];
	const struct selection_options *options = report->selection->options;
	struct selection_options only_excluded = {.excluded_symbols = options->excluded_symbols,
						  .excluded_index = options->excluded_index};
	return (symbol_passes_lists(options, function) || symbol_passes_lists(options, caller)) &&
	       symbol_passes_lists(&only_excluded, function) &&
	       symbol_passes_lists(&only_excluded, caller);
}

static struct error *credit_waker(struct builder *builder, struct wait_row *row,
				  const struct group_facts *facts, uint64_t blocked)
{
	struct waker_sum *sum = table_upsert(
		&builder->wakers, &(struct waker_sum_key){facts->waker, facts->row}, NULL);
	TRY_ALLOC(sum);
	sum->blocked += blocked;
	if (!row->waker || sum->blocked > row->waker_blocked) {
		row->waker = facts->waker;
		row->waker_blocked = sum->blocked;
	}
	return NULL;
}

static struct error *add_group(struct builder *builder, struct wait_rows *rows,
			       const struct sample_group *group, struct group_facts *facts)
{
	struct report *report = builder->report;
	const struct profile *profile = report->profile;
	const char *state = label_set_value(profile, group->key.labels, STATE_LABEL);
	facts->waker = label_set_value(profile, group->key.labels, WAKER_LABEL);
	facts->is_runnable = state && !strcmp(state, STATE_RUNNABLE);
	struct wait_site site = wait_site_find(report->selection, &group->key);
	struct wait_row_key key = {.app = app_label(report, group->key.app),
				   .function = site.cause};
	TRY(pool_adopt(&report->strings, &key.app));
	TRY(name_frame(report, site.function, &key.function));
	TRY(name_frame(report, site.caller, &key.caller));
	struct chosen_row *entry = table_upsert(&builder->rows, &key, NULL);
	TRY_ALLOC(entry);
	entry->is_chosen |= is_chosen(report, site);
	facts->row = table_index(&builder->rows, entry);
	struct wait_row *row = &entry->row;
	uint64_t time = group->cell.waiting;
	rows->total += time;
	row->has_states |= state != NULL;
	if (facts->is_runnable) {
		row->runnable += time;
		return NULL;
	}
	row->blocked += time;
	row->uninterruptible += state && !strcmp(state, STATE_UNINTERRUPTIBLE) ? time : 0;
	rows->stateless += state ? 0 : time;
	rows->without_waker += state && !facts->waker ? time : 0;
	return facts->waker ? credit_waker(builder, row, facts, time) : NULL;
}

static int compare_parts(const void *left, const void *right)
{
	return wait_parts_compare(*(const struct moment_sample *const *)left,
				  *(const struct moment_sample *const *)right);
}

static struct error *add_part(struct builder *builder, const struct moment_sample *part)
{
	const struct selection *selection = builder->report->selection;
	const struct run *run = profile_run_of_event(selection->profile, part->event);
	const struct group_facts *facts = &builder->groups.items[part->group];
	struct wait_row *row = table_at(&builder->rows, facts->row);
	bool was_woken = facts->is_runnable && facts->waker;
	if (!run->resolution) {
		row->lacks_times = true;
		row->count += was_woken ? 0 : part->count;
		return NULL;
	}
	row_id run_id = selection->profile->events.items[part->event].run;
	struct thread_waits_key key = {builder->recordings.items[run_id],
				       selection->profile->tasks.items[part->task].tid};
	struct thread_waits *thread = table_upsert(&builder->threads, &key, NULL);
	TRY_ALLOC(thread);
	struct open_wait wait = {part, part->weight};
	if (wait_cut_pass(&thread->cut, selection, part, facts->row)) {
		wait.length += thread->length_at_cut;
	} else if (!was_woken) {
		row->count++;
	} else if (thread->blocked.last &&
		   builder->groups.items[thread->blocked.last->group].row == facts->row) {
		wait.length += thread->blocked.length;
		thread->blocked.last = NULL;
	}
	if (!facts->is_runnable)
		thread->blocked = wait;
	if (thread->cut.part == part)
		thread->length_at_cut = wait.length;
	row->longest = wait.length > row->longest ? wait.length : row->longest;
	return NULL;
}

/* A selection may hold only runnable parts, which are then counted by themselves. */
static void count_lone_parts(struct builder *builder)
{
	const struct selection *selection = builder->report->selection;
	for (size_t i = 0; i < selection->groups.count; i++) {
		const struct sample_group *group = table_at(&selection->groups, i);
		struct group_facts *facts = &builder->groups.items[i];
		if (group->cell.waiting &&
		    !((struct wait_row *)table_at(&builder->rows, facts->row))->blocked)
			facts->waker = NULL;
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct wait_row *a = left, *b = right;
	int order = COMPARE(b->blocked + b->runnable, a->blocked + a->runnable);
	order = order ? order : strcmp(a->key.app, b->key.app);
	order = order ? order : strcmp(or_empty(a->key.caller), or_empty(b->key.caller));
	return order ? order : strcmp(or_empty(a->key.function), or_empty(b->key.function));
}

struct error *wait_rows_build(struct wait_rows *rows, struct report *report)
{
	const struct selection *selection = report->selection;
	struct builder builder DEINIT(builder_deinit) = {
		.report = report,
		.rows = {.key_size = sizeof(struct wait_row_key),
			 .entry_size = sizeof(struct chosen_row)},
		.wakers = TABLE_OF(struct waker_sum),
		.threads = TABLE_OF(struct thread_waits)};
	TRY(recordings_find(report->profile, &builder.recordings));
	TRY(vector_extend_to(&builder.groups, selection->groups.count));
	for (size_t i = 0; i < selection->groups.count; i++) {
		const struct sample_group *group = table_at(&selection->groups, i);
		if (group->cell.waiting)
			TRY(add_group(&builder, rows, group, &builder.groups.items[i]));
	}
	count_lone_parts(&builder);
	vector_for_each(moment, &selection->moments) {
		if (moment->weight && report->profile->events.items[moment->event].is_off_cpu)
			TRY(vector_push(&builder.parts, moment));
	}
	vector_sort(&builder.parts, compare_parts);
	vector_for_each(part, &builder.parts)
		TRY(add_part(&builder, *part));
	for (size_t i = 0; i < builder.rows.count; i++) {
		const struct chosen_row *entry = table_at(&builder.rows, i);
		const struct wait_row *row = &entry->row;
		if (!entry->is_chosen || 100 * (double)(row->blocked + row->runnable) <
						 report->options->threshold * (double)rows->total)
			continue;
		TRY(vector_push(&rows->all, *row));
		rows->lacks_times |= row->lacks_times;
		rows->has_several_apps |= row->key.app != rows->all.items[0].key.app;
	}
	vector_sort(&rows->all, compare_rows);
	return NULL;
}

void wait_rows_deinit(struct wait_rows *rows)
{
	vector_free(&rows->all);
}
