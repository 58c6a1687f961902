#include "report/select/selection.h"

#include "lib/store/combine/combine.h"
#include "report/load/function_names.h"
#include "report/load/hide_kernel.h"
#include "report/select/branches.h"
#include "report/select/selector.h"

void selection_deinit(struct selection *selection)
{
	vector_free(&selection->columns);
	vector_free(&selection->first_columns);
	table_deinit(&selection->groups);
	vector_free(&selection->moments);
	vector_free(&selection->pairs);
	vector_free(&selection->branches);
	vector_free(&selection->focus_calls);
}

static uint32_t slice_of(const struct selector *selector, const struct sample *sample)
{
	const struct profile *profile = selector->profile;
	if (!(selector->options->needed & BY_MINUTE))
		return selector->options->needed & BY_TIME ? (uint32_t)sample->slice : 0;
	const struct run *run = profile_run_of_event(profile, sample->event);
	uint64_t into_minute = slice_to_clock(run, sample->slice) % 60;
	return (uint32_t)(sample->slice < run->first_slice + into_minute
				  ? run->first_slice
				  : sample->slice - into_minute);
}

/* A timing's stack was made after the stored ones had moved. */
static row_id moved_stack(const struct selector *selector, const struct sample *sample)
{
	const id_list *moved = &selector->options->moved_stacks;
	return moved->count && !selector->options->self_time_event ? moved->items[sample->stack]
								   : sample->stack;
}

static bool is_folded(const struct selector *selector, const struct sample *sample)
{
	return moved_stack(selector, sample) & FOLDED_STACK;
}

/* The filter on images tests `owner_id`, which differs from the sample's frame only for a wait. */
static bool is_wanted(const struct selector *selector, const struct sample *sample, row_id frame_id,
		      row_id owner_id)
{
	const struct profile *profile = selector->profile;
	const struct profile_spec *spec = selector->options->spec;
	if (!spec_wants_task(spec, &profile->tasks.items[sample->task], sample->cpu))
		return false;
	if (selector->wanted_labels.count && !selector->wanted_labels.items[sample->labels])
		return false;
	if (spec->modes) {
		const struct frame *frame = &profile->frames.items[frame_id];
		enum cpu_mode shown = sample_mode(&profile->apps.items[sample->app],
						  &profile->images.items[frame->image], frame);
		if (!spec_wants_mode(spec, unfolded_mode(shown, is_folded(selector, sample))))
			return false;
	}
	row_id image = profile->frames.items[owner_id].image;
	/* A wait whose stack never reaches the program's own code is still the program's. */
	if (selector->options->own_code_only && !profile->events.items[sample->event].is_off_cpu &&
	    !counts_as_own_code(selector->options, &profile->apps.items[sample->app],
				&profile->images.items[image]))
		return false;
	return selector->event_columns.items[sample->event] &&
	       selector->wanted_symbols.items[profile->frames.items[frame_id].symbol] &&
	       spec_wants_matches(spec, selector->apps.items[sample->app].matches,
				  selector->image_matches.items[image]);
}

static struct column_key column_of(const struct selector *selector, const struct sample *sample)
{
	const struct task *task = &selector->profile->tasks.items[sample->task];
	unsigned split = selector->selection->split;
	return (struct column_key){
		selector->event_columns.items[sample->event], split & BY_PID ? task->pid : ANY,
		split & BY_THREAD ? task->tid : ANY, split & BY_CPU ? sample->cpu : ANY};
}

/*
 * Every wait ends in the scheduler, so a filter on images would drop them all. It goes to the
 * innermost caller that the filter lets through instead. Gives 0 if there is none.
 */
static row_id find_waiting_caller(const struct selector *selector, row_id app, row_id stack)
{
	const struct profile *profile = selector->profile;
	for (; stack; stack = profile->stacks.items[stack].parent) {
		row_id image = profile->frames.items[profile->stacks.items[stack].frame].image;
		if ((!selector->options->own_code_only ||
		     counts_as_own_code(selector->options, &profile->apps.items[app],
					&profile->images.items[image])) &&
		    spec_wants_matches(selector->options->spec, selector->apps.items[app].matches,
				       selector->image_matches.items[image]))
			break;
	}
	return stack;
}

static struct event_tally *tally_of(const struct selector *selector, const struct sample *sample)
{
	return &selector->tallies.items[selector->event_columns.items[sample->event]];
}

static inline void tally_sample(struct selector *selector, const struct sample *sample)
{
	selector->selection->profile_has_samples = true;
	selector->selection->all_samples += sample->count;
	selector->tallies.items[sample->event].has_own_samples = true;
	struct event_tally *tally = tally_of(selector, sample);
	if (!tally->samples && sample->count)
		tally->first_weight = sample->weight / sample->count;
	tally->samples += sample->count;
	tally->weight += sample->weight;
	tally->is_uneven |= sample->weight != sample->count * tally->first_weight;
}

static uint64_t into_steps(const struct selection_options *options, uint64_t time)
{
	return time > options->step_origin ? time - options->step_origin : 0;
}

static struct error *select_sample(struct selector *selector, const struct sample *sample,
				   uint64_t time)
{
	struct selection *selection = selector->selection;
	row_id stack = moved_stack(selector, sample) & ~FOLDED_STACK;
	const row_id *focus_calls = selection->focus_calls.items;
	if (focus_calls && !focus_calls[stack])
		return NULL;
	row_id caller = selector->profile->events.items[sample->event].is_off_cpu
				? find_waiting_caller(selector, sample->app, stack)
				: 0;
	/* A wait's stack is never cut above the function in focus, at which the views start. */
	if (caller)
		stack = focus_calls && !focus_calls[caller] ? focus_calls[stack] : caller;
	const id_list *stand_ins = &selector->stand_in_stacks;
	row_id kept = stand_ins->count ? stand_ins->items[stack] : stack;
	unsigned needed = selector->options->needed;
	/* There are few stand-in stacks, so their frames stay in the CPU's cache. */
	stack = selector->options->detail == LEAF_FUNCTIONS ? kept : stack;
	const struct stack *stacks = selector->profile->stacks.items;
	if (!is_wanted(selector, sample, stacks[stack].frame,
		       stacks[caller ? caller : stack].frame))
		return NULL;
	if (selector->options->skips_recorder &&
	    selector->profile->apps.items[sample->app].kind == APP_RECORDER) {
		selection->recorder_samples += sample->count;
		return NULL;
	}
	struct column_key column_key = column_of(selector, sample);
	struct report_column *column = table_upsert(&selector->columns, &column_key, NULL);
	TRY_ALLOC(column);
	row_id run = selector->profile->events.items[sample->event].run;
	uint64_t step = selector->options->step
				? into_steps(selector->options, time) / selector->options->step
				: 0;
	if (step > UINT32_MAX)
		return error_new("the recording has too many steps of that length; choose a longer "
				 "--step, or a part with --from and --to");
	row_id labels = selector->options->hides_labels ? 0 : sample->labels;
	struct sample_group_key key = {
		.column = table_index(&selector->columns, column),
		.is_folded = (needed & BY_MODE) && is_folded(selector, sample),
		.app = selector->apps.items[sample->app].same_as,
		.stack = kept,
		.run = needed & BY_HOST ? selector->host_runs.items[run] : 0,
		.task = needed & BY_TASK ? sample->task : 0,
		.labels = needed & BY_LABELS ? labels : 0,
		.cpu = needed & BY_CPU ? sample->cpu : 0,
		.slice = selector->options->step ? (uint32_t)step : slice_of(selector, sample)};
	struct sample_group *group = table_upsert(&selection->groups, &key, NULL);
	TRY_ALLOC(group);
	bool is_off_cpu = selector->profile->events.items[sample->event].is_off_cpu;
	struct cell cell = {sample->count, sample->weight, is_off_cpu ? sample->weight : 0};
	cell_add(&group->cell, cell);
	cell_add(&column->total, cell);
	cell_add(&tally_of(selector, sample)->selected, cell);
	if (cell.count)
		group->squares += (double)cell.weight * (double)cell.weight / (double)cell.count;
	if (!selector->options->keeps_moments)
		return NULL;
	struct moment_sample moment = {time,
				       sample->weight,
				       (uint32_t)sample->count,
				       table_index(&selection->groups, group),
				       sample->event,
				       sample->task,
				       labels,
				       sample->cpu};
	return vector_push(&selection->moments, moment);
}

static struct error *add_sample(struct selector *selector, const struct sample *sample,
				uint64_t time)
{
	tally_sample(selector, sample);
	return select_sample(selector, sample, time);
}

static struct error *select_sum(struct selector *selector, const struct leaf_sum *sum)
{
	struct sample sample = {.event = sum->event,
				.app = sum->app,
				.stack = sum->stack,
				.count = sum->count,
				.weight = sum->weight};
	return sum->count ? select_sample(selector, &sample, 0) : NULL;
}

/* Totals come by event and application, so a function's sum seldom has to make way for another. */
static struct error *add_to_sum(void *context, const struct sample *row)
{
	struct selector *selector = context;
	tally_sample(selector, row);
	/* The filters look at a wait's callers. */
	if (selector->profile->events.items[row->event].is_off_cpu)
		return select_sample(selector, row, 0);
	row_id stack = selector->stand_in_stacks.items[row->stack];
	row_id *place = &selector->sum_places.items[stack];
	if (!*place) {
		TRY(vector_push(&selector->sums, (struct leaf_sum){0}));
		*place = (row_id)selector->sums.count;
	}
	struct leaf_sum *sum = &selector->sums.items[*place - 1];
	if (sum->event != row->event || sum->app != row->app) {
		TRY(select_sum(selector, sum));
		*sum = (struct leaf_sum){.event = row->event, .app = row->app, .stack = stack};
	}
	sum->count += row->count;
	sum->weight += row->weight;
	return NULL;
}

/*
 * A function has many addresses and stacks. Where nothing tells them apart, they are added up
 * first, and only the sums are filtered and grouped.
 */
static struct error *scan_samples(struct selector *selector, struct profile_scan scan)
{
	const struct selection_options *options = selector->options;
	if (!scan.detailed && options->detail == LEAF_FUNCTIONS &&
	    selector->stand_in_stacks.count && !options->moved_stacks.count) {
		TRY(vector_extend_to(&selector->sum_places, selector->stand_in_stacks.count));
		scan.on_sample = add_to_sum;
	}
	TRY(profile_scan(selector->profile, &scan));
	vector_for_each(sum, &selector->sums)
		TRY(select_sum(selector, sum));
	return NULL;
}

/*
 * On the clock, a run's slices begin wherever in a second the run did, so a window takes in parts
 * of the slices around it. Their samples count in the window's own seconds.
 */
static struct error *add_timed(struct selector *selector, struct sample *sample, uint64_t time)
{
	const struct selection_options *options = selector->options;
	if (selector->reads_margins) {
		uint64_t slice =
			(time > options->slice_origin ? time - options->slice_origin : 0) / SECOND;
		slice = slice > options->first_slice ? slice : options->first_slice;
		sample->slice = slice < options->end_slice ? slice : options->end_slice - 1;
	}
	return add_sample(selector, sample, time);
}

/* A wait is cut at the ends of the window and of each step. */
static struct error *add_wait(struct selector *selector, struct sample *wait, uint64_t start,
			      uint64_t end)
{
	const struct selection_options *options = selector->options;
	start = start > options->from ? start : options->from;
	end = options->to && options->to < end ? options->to : end;
	while (start < end) {
		uint64_t left = options->step
					? options->step - into_steps(options, start) % options->step
					: UINT64_MAX;
		wait->weight = end - start < left ? end - start : left;
		TRY(add_timed(selector, wait, start));
		start += wait->weight;
	}
	return NULL;
}

static struct error *add_row(void *context, const struct sample *row)
{
	struct selector *selector = context;
	const struct profile *profile = selector->profile;
	const struct selection_options *options = selector->options;
	if (!row->times &&
	    (row->slice < options->first_slice || row->slice >= options->end_slice) &&
	    selector->reads_margins)
		return NULL;
	if (!row->times)
		return add_sample(selector, row, row->slice * SECOND);
	const struct event *event = &profile->events.items[row->event];
	struct sample single = *row;
	single.count = 1;
	for (const struct sample_time *own = row->times; own < row->times + row->count; own++) {
		uint64_t time = profile_time(profile, &profile->runs.items[event->run], row->slice,
					     own->offset);
		single.weight = own->weight;
		if (event->is_off_cpu)
			single.labels = wait_ends_labels(&selector->wait_ends, row, *own);
		/* No honest part of a wait is much longer than its slice. */
		if (event->is_off_cpu && own->weight && own->weight <= 2 * SECOND)
			TRY(add_wait(selector, &single, time, time + own->weight));
		else if (time >= options->from && (!options->to || time < options->to))
			TRY(add_timed(selector, &single, time));
	}
	return NULL;
}

/* A call counts as a sample that weighs its self time, so that the weights add up. */
static struct error *add_timings(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	profile_for_each(timing, &profile->timings) {
		const struct task *task = &profile->tasks.items[timing->task];
		row_id id = profile_id_of(timing, &profile->timings);
		struct sample sample = {.slice = profile->runs.items[task->run].first_slice,
					.event = selector->options->self_time_event,
					.app = task->app,
					.task = timing->task,
					.stack = selector->options->timed_stacks.items[id],
					.labels = timing->labels,
					.cpu = timing->cpu,
					.count = timing->calls,
					.weight = timing->self};
		if (sample.stack && sample.app)
			TRY(add_sample(selector, &sample, sample.slice * SECOND));
	}
	return NULL;
}

static int compare_moments(const void *left, const void *right)
{
	const struct moment_sample *a = left, *b = right;
	return a->time != b->time   ? COMPARE(a->time, b->time)
	       : a->task != b->task ? COMPARE(a->task, b->task)
				    : COMPARE(a->group, b->group);
}

/*
 * An OProfile call pair is filtered as a sample in its callee would be. With --focus, the callee
 * must be that function.
 */
static struct error *add_pair(struct selector *selector, const struct pair *pair)
{
	const struct profile *profile = selector->profile;
	const struct selection_options *options = selector->options;
	const struct event *event = &profile->events.items[pair->event];
	struct sample sample = {.event = pair->event,
				.app = profile->tasks.items[pair->task].app,
				.task = pair->task,
				.cpu = pair->cpu};
	uint64_t slice = profile->runs.items[event->run].first_slice;
	row_id callee = profile->frames.items[pair->callee].symbol;
	struct column_key column_key = column_of(selector, &sample);
	const struct report_column *column = table_find(&selector->columns, &column_key);
	if (!column || slice < options->first_slice || slice >= options->end_slice ||
	    !is_wanted(selector, &sample, pair->callee, pair->callee) ||
	    (options->focus && !symbol_is_called(&profile->symbols.items[callee], options->focus)))
		return NULL;
	struct selected_pair chosen = {table_index(&selector->columns, column),
				       selector->apps.items[sample.app].same_as,
				       pair->caller,
				       pair->callee,
				       {pair->count, pair->count * event->period, 0}};
	return vector_push(&selector->selection->pairs, chosen);
}

struct error *selection_make(const struct profile *profile, const struct selection_options *options,
			     struct selection *selection)
{
	*selection = (struct selection){.profile = profile,
					.options = options,
					.groups = TABLE_OF(struct sample_group),
					.first_slice = options->first_slice,
					.end_slice = options->end_slice};
	struct selector selector DEINIT(selector_deinit) = {.profile = profile,
							    .options = options,
							    .selection = selection,
							    .columns =
								    TABLE_OF(struct report_column)};
	TRY(selector_choose_events(&selector));
	TRY(selector_choose_rows(&selector));
	const struct profile_spec *spec = options->spec;
	bool has_window = selection_has_window(options);
	selector.reads_margins = profile->is_on_clock && (options->from || options->to);
	bool needs_times = options->from || options->to || options->step || options->keeps_moments;
	if ((options->needed & BY_LABELS) || options->keeps_moments || spec->labels.count)
		TRY(wait_ends_find(&selector.wait_ends, profile, options->first_slice));
	needs_times |= selector.wait_ends.seconds.count > 0;
	struct profile_scan scan = {
		.with_times = needs_times,
		.detailed = needs_times || spec->labels.count || spec->comms.count ||
			    selection->split || options->needs_squares ||
			    (options->needed & ~(BY_OFF_CPU | BY_HOST | BY_MODE)) || has_window ||
			    spec->cpus.count || spec->tids.count || spec->pids.count,
		.first_slice =
			options->first_slice - (selector.reads_margins && options->first_slice),
		.end_slice = options->end_slice +
			     (selector.reads_margins && options->end_slice != UINT64_MAX),
		.on_sample = add_row,
		.context = &selector,
	};
	selection->profile_has_samples = has_window && profile->stacks.count > 1;
	TRY(options->self_time_event ? add_timings(&selector) : scan_samples(&selector, scan));
	vector_sort(&selection->moments, compare_moments);
	profile_for_each(pair, &profile->pairs)
		TRY(add_pair(&selector, pair));
	TRY(selector_add_branches(&selector));
	return selector_finish_columns(&selector);
}

struct selection_options options_without_runtime(const struct selection_options *options)
{
	struct selection_options folded = *options;
	folded.hides_runtime = true;
	folded.moved_stacks = options->stacks_without_runtime;
	folded.stacks_without_runtime = options->moved_stacks;
	return folded;
}

bool selections_have_same_totals(const struct selection *a, const struct selection *b)
{
	bool are_same = a->columns.count == b->columns.count;
	for (size_t i = 0; are_same && i < a->columns.count; i++)
		are_same = !memcmp(&a->columns.items[i].total, &b->columns.items[i].total,
				   sizeof(struct cell));
	return are_same;
}

uint64_t call_time(const struct profile *profile, const struct call *call)
{
	const struct probe *probe =
		&profile->probes.items[profile->timings.items[call->timing].probe];
	const struct run *run = &profile->runs.items[probe->run];
	return profile_time(profile, run, run->first_slice, call->start);
}

bool call_is_in_window(const struct profile *profile, const struct selection_options *options,
		       const struct call *call)
{
	uint64_t time = call_time(profile, call);
	if (options->from || options->to)
		return time >= options->from && (!options->to || time < options->to);
	return time / SECOND >= options->first_slice && time / SECOND < options->end_slice;
}

const char *group_core_kind(const struct profile *profile, const struct sample_group *group)
{
	row_id run = profile->tasks.items[group->key.task].run;
	profile_for_each_of_run(cpu, &profile->cpus, run) {
		if (cpu->number == group->key.cpu)
			return cpu->core_kind;
	}
	return NULL;
}
