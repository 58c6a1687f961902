#include "report/select/selection.h"

#include "lib/base/text.h"
#include "lib/store/combine/combine.h"
#include "report/load/function_names.h"
#include "report/select/wait_ends.h"

struct app_choice {
	row_id same_as;
	unsigned matches;
};

struct first_with_name {
	const char *key;
	row_id id;
};

/* What is known of all the samples of the events that share a column. */
struct event_tally {
	uint64_t samples, weight, first_weight;
	bool is_uneven;
	bool has_own_samples; /* set for each event, and not only a column's */
	struct cell selected;
};

struct selector {
	const struct profile *profile;
	const struct selection_options *options;
	struct selection *selection;
	/* Decided once for each row, and then looked up for each sample. */
	VECTOR(row_id) event_columns;       /* 0 if not wanted */
	VECTOR(struct event_tally) tallies; /* by the column's event */
	VECTOR(struct app_choice) apps;
	VECTOR(unsigned) image_matches;
	VECTOR(bool) wanted_symbols, wanted_labels;
	id_list host_runs, stand_in_stacks; /* empty unless the options call for them */
	struct table columns;
	struct wait_ends wait_ends;
	bool reads_margins; /* the slice on each side of the window; see add_timed */
};

static void selector_deinit(struct selector *selector)
{
	vector_free(&selector->event_columns);
	vector_free(&selector->tallies);
	vector_free(&selector->apps);
	vector_free(&selector->image_matches);
	vector_free(&selector->wanted_symbols);
	vector_free(&selector->wanted_labels);
	vector_free(&selector->host_runs);
	vector_free(&selector->stand_in_stacks);
	table_deinit(&selector->columns);
	wait_ends_deinit(&selector->wait_ends);
}

void selection_deinit(struct selection *selection)
{
	vector_free(&selection->columns);
	table_deinit(&selection->groups);
	vector_free(&selection->moments);
	vector_free(&selection->pairs);
	vector_free(&selection->focus_calls);
}

static bool shares_column(const struct event *a, const struct event *b, unsigned merged)
{
	/*
	 * A timer that replaced cycles has a period derived from the CPU's speed, which varies
	 * between runs.
	 */
	bool same_rate =
		(a->frequency == b->frequency || (a->period && (merged & BY_FREQUENCY))) &&
		(a->period == b->period || (a->stands_for && a->requested == b->requested));
	bool same_mask = (merged & BY_UNIT_MASK) ||
			 (a->unit_mask == b->unit_mask && a->mask_name == b->mask_name);
	bool are_twins = a->run == b->run && !(merged & BY_UNIT_MASK) && a != b;
	bool same_unit =
		a->scale == b->scale && a->unit == b->unit && a->weight_field == b->weight_field;
	return a->name == b->name && same_rate && same_mask && same_unit &&
	       a->kernel == b->kernel && a->user == b->user && !are_twins;
}

static struct error *choose_events(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	TRY(vector_extend_to(&selector->event_columns, profile->events.count));
	TRY(vector_extend_to(&selector->tallies, profile->events.count));
	VECTOR(row_id) firsts CLEANUP_VECTOR = {0};
	profile_for_each(event, &profile->events) {
		row_id id = profile_id_of(event, &profile->events);
		row_id *column = &selector->event_columns.items[id];
		if (!spec_wants_event(selector->options->spec, event))
			continue;
		vector_for_each(first, &firsts) {
			if (!*column && shares_column(&profile->events.items[*first], event,
						      selector->options->merged))
				*column = *first;
		}
		if (!*column)
			TRY(vector_push(&firsts, *column = id));
		const struct run *run = &profile->runs.items[event->run];
		selector->selection->split |= (run->separate_cpu ? BY_CPU : 0) |
					      (run->separate_thread ? BY_THREAD | BY_PID : 0);
	}
	selector->selection->split &= ~selector->options->merged;
	selector->selection->any_event_matches = firsts.count > 0;
	return NULL;
}

/* Puts a run's off-CPU event in its clock's column, because the two add up to wall time. */
static void join_waits(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	row_id *columns = selector->event_columns.items;
	profile_for_each(wait, &profile->events) {
		row_id *column = &columns[profile_id_of(wait, &profile->events)];
		for (row_id id = 1; wait->is_off_cpu && *column && id < profile->events.count;
		     id++) {
			const struct event *clock = &profile->events.items[id];
			if (clock->run == wait->run && clock->is_clock && !clock->is_off_cpu &&
			    columns[id]) {
				*column = columns[id];
				break;
			}
		}
	}
}

static bool is_listed(const string_list *names, const struct symbol *symbol)
{
	vector_for_each(name, names) {
		if (symbol_is_called(symbol, *name))
			return true;
	}
	return false;
}

static void find_unmatched(struct selection *selection, const string_list *names)
{
	vector_for_each(name, names) {
		bool is_found = false;
		profile_for_each(symbol, &selection->profile->symbols)
			is_found = is_found || symbol_is_called(symbol, *name);
		if (!is_found)
			selection->unmatched_symbol = *name;
	}
}

bool symbol_passes_lists(const struct selection_options *options, const struct symbol *symbol)
{
	return (!options->included_symbols.count ||
		is_listed(&options->included_symbols, symbol)) &&
	       !is_listed(&options->excluded_symbols, symbol);
}

bool selection_wants_symbol(const struct selection *selection, row_id symbol)
{
	return symbol_passes_lists(selection->options, &selection->profile->symbols.items[symbol]);
}

/* A stack comes after its parent, so one pass does. */
static struct error *find_focus(struct selection *selection)
{
	const struct profile *profile = selection->profile;
	bool *in_focus CLEANUP(free) = calloc(profile->symbols.count, sizeof(bool));
	TRY_ALLOC(in_focus);
	for (row_id id = 1; id < profile->symbols.count; id++)
		in_focus[id] =
			symbol_is_called(&profile->symbols.items[id], selection->options->focus);
	TRY(vector_extend_to(&selection->focus_calls, profile->stacks.count));
	row_id *calls = selection->focus_calls.items;
	profile_for_each(stack, &profile->stacks) {
		row_id id = profile_id_of(stack, &profile->stacks);
		calls[id] = calls[stack->parent];
		if (!calls[id] && in_focus[profile->frames.items[stack->frame].symbol])
			calls[id] = id;
	}
	return NULL;
}

static struct error *choose_code(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	const struct selection_options *options = selector->options;
	struct table firsts DEINIT(table_deinit) = TABLE_OF(struct first_with_name);
	TRY(vector_extend_to(&selector->apps, 1));
	profile_for_each(app, &profile->apps) {
		struct first_with_name *first = table_upsert(&firsts, &app->path, NULL);
		TRY_ALLOC(first);
		row_id id = profile_id_of(app, &profile->apps);
		if (!first->id || profile->apps.items[first->id].kind != app->kind)
			first->id = id;
		TRY(vector_push(
			&selector->apps,
			(struct app_choice){first->id, spec_match_app(options->spec, app)}));
	}
	TRY(vector_extend_to(&selector->image_matches, 1));
	profile_for_each(image, &profile->images)
		TRY(vector_push(&selector->image_matches, spec_match_image(options->spec, image)));
	for (row_id id = 0; id < profile->symbols.count; id++) {
		bool wanted = options->lists_choose_rows ||
			      selection_wants_symbol(selector->selection, id);
		TRY(vector_push(&selector->wanted_symbols, wanted));
	}
	for (row_id set = 0; options->spec->labels.count && set < profile->labels.count; set++)
		TRY(vector_push(&selector->wanted_labels,
				spec_wants_labels(options->spec, profile, set)));
	return options->focus ? find_focus(selector->selection) : NULL;
}

static struct error *find_host_runs(struct selector *selector)
{
	struct table firsts DEINIT(table_deinit) = TABLE_OF(struct first_with_name);
	TRY(vector_push(&selector->host_runs, 0));
	profile_for_each(run, &selector->profile->runs) {
		struct first_with_name *first = table_upsert(&firsts, &run->host, NULL);
		TRY_ALLOC(first);
		first->id = first->id ? first->id : profile_id_of(run, &selector->profile->runs);
		TRY(vector_push(&selector->host_runs, first->id));
	}
	return NULL;
}

/*
 * Maps each stack to the first with the same leaf image or function. Otherwise --by=time would need
 * a sample group for nearly every sample, and -l one for each address.
 */
static struct error *find_stand_in_stacks(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	bool by_function = selector->options->detail == LEAF_FUNCTIONS;
	size_t by_image = 4 * profile->images.count;
	id_list firsts CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&firsts, by_image + 2 * profile->symbols.count));
	TRY(vector_reserve(&selector->stand_in_stacks, profile->stacks.count));
	TRY(vector_push(&selector->stand_in_stacks, 0));
	profile_for_each(stack, &profile->stacks) {
		const struct frame *frame = &profile->frames.items[stack->frame];
		size_t kind =
			by_function && frame->symbol
				? by_image + 2 * (size_t)frame->symbol
				: 4 * (size_t)frame->image +
					  (profile->symbols.items[frame->symbol].named ? 2 : 0);
		row_id id = profile_id_of(stack, &profile->stacks);
		row_id *first = &firsts.items[kind + frame->idle];
		*first = *first ? *first : id;
		row_id image = profile->frames.items[profile->stacks.items[*first].frame].image;
		TRY(vector_push(&selector->stand_in_stacks, image == frame->image ? *first : id));
	}
	return NULL;
}

static uint32_t slice_of(const struct selector *selector, const struct sample *sample)
{
	const struct profile *profile = selector->profile;
	if (!(selector->options->needed & BY_MINUTE))
		return selector->options->needed & BY_TIME ? (uint32_t)sample->slice : 0;
	const struct run *run = &profile->runs.items[profile->events.items[sample->event].run];
	uint64_t into_minute = slice_to_clock(run, sample->slice) % 60;
	return (uint32_t)(sample->slice < run->first_slice + into_minute
				  ? run->first_slice
				  : sample->slice - into_minute);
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
	const struct frame *frame = &profile->frames.items[frame_id];
	if (spec->modes &&
	    !(spec->modes >> sample_mode(&profile->apps.items[sample->app],
					 &profile->images.items[frame->image], frame) &
	      1))
		return false;
	row_id image = profile->frames.items[owner_id].image;
	/* A wait whose stack never reaches the program's own code is still the program's. */
	if (selector->options->own_code_only && !profile->events.items[sample->event].is_off_cpu &&
	    profile->images.items[image].path != profile->apps.items[sample->app].path)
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
		     profile->images.items[image].path == profile->apps.items[app].path) &&
		    spec_wants_matches(selector->options->spec, selector->apps.items[app].matches,
				       selector->image_matches.items[image]))
			break;
	}
	return stack;
}

static void tally_sample(struct event_tally *tally, const struct sample *sample)
{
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

static struct error *add_sample(struct selector *selector, const struct sample *sample,
				uint64_t time)
{
	struct selection *selection = selector->selection;
	selection->profile_has_samples = true;
	selection->all_samples += sample->count;
	struct event_tally *tally =
		&selector->tallies.items[selector->event_columns.items[sample->event]];
	tally_sample(tally, sample);
	selector->tallies.items[sample->event].has_own_samples = true;
	const id_list *moved = &selector->options->moved_stacks;
	bool is_stored = !selector->options->self_time_event;
	row_id stack = is_stored && moved->count ? moved->items[sample->stack] : sample->stack;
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
	struct sample_group_key key = {
		.column = table_index(&selector->columns, column),
		.app = selector->apps.items[sample->app].same_as,
		.stack = kept,
		.run = needed & BY_HOST ? selector->host_runs.items[run] : 0,
		.task = needed & BY_TASK ? sample->task : 0,
		.labels = needed & BY_LABELS ? sample->labels : 0,
		.cpu = needed & BY_CPU ? sample->cpu : 0,
		.slice = selector->options->step ? (uint32_t)step : slice_of(selector, sample)};
	struct sample_group *group = table_upsert(&selection->groups, &key, NULL);
	TRY_ALLOC(group);
	bool is_off_cpu = selector->profile->events.items[sample->event].is_off_cpu;
	struct cell cell = {sample->count, sample->weight, is_off_cpu ? sample->weight : 0};
	cell_add(&group->cell, cell);
	cell_add(&column->total, cell);
	cell_add(&tally->selected, cell);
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
				       sample->labels,
				       sample->cpu};
	return vector_push(&selection->moments, moment);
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

/*
 * OProfile's order, but an event with no samples goes last, as rows are sorted by the first column.
 */
static int compare_columns(const void *left, const void *right, void *context)
{
	const struct profile *profile = context;
	const struct report_column *a = left, *b = right;
	const struct event *first = &profile->events.items[a->key.event];
	const struct event *second = &profile->events.items[b->key.event];
	int order = COMPARE(!a->total.count, !b->total.count);
	order = order ? order : COMPARE(a->key.cpu, b->key.cpu);
	order = order ? order : COMPARE(a->key.pid, b->key.pid);
	order = order ? order : COMPARE(a->key.tid, b->key.tid);
	order = order ? order : COMPARE(first->unit_mask, second->unit_mask);
	order = order ? order : strcmp(first->name, second->name);
	order = order ? order : COMPARE(first->period, second->period);
	return order ? order : COMPARE(a->key.event, b->key.event);
}

static struct error *add_empty_columns(struct selector *selector)
{
	/* A tracepoint pattern can bring hundreds of events, few of which ever happen. */
	enum {
		MAX_EMPTY_COLUMNS = 24
	};
	size_t events = 0;
	vector_for_each(event, &selector->event_columns)
		events += *event && *event == (row_id)(event - selector->event_columns.items);
	if ((selector->selection->split || events > MAX_EMPTY_COLUMNS) && selector->columns.count)
		return NULL;
	vector_for_each(event, &selector->event_columns) {
		if (*event)
			TRY_ALLOC(table_upsert(&selector->columns,
					       &(struct column_key){*event, ANY, ANY, ANY}, NULL));
	}
	return NULL;
}

static struct error *order_columns(struct selector *selector)
{
	struct selection *selection = selector->selection;
	const struct profile *profile = selector->profile;
	for (size_t i = 0; i < selector->columns.count; i++) {
		struct report_column column =
			*(struct report_column *)table_at(&selector->columns, i);
		profile_for_each(event, &profile->events) {
			if (selector->event_columns.items[profile_id_of(event, &profile->events)] !=
			    column.key.event)
				continue;
			column.has_off_cpu |= event->is_off_cpu;
			if (event->is_off_cpu)
				continue;
			column.time_enabled += event->time_enabled;
			column.time_running += event->time_running;
			row_id id = profile_id_of(event, &profile->events);
			if (event->counted || selector->tallies.items[id].has_own_samples)
				coverage_add(&column.coverage, event);
		}
		const struct event_tally *tally = &selector->tallies.items[column.key.event];
		column.all_samples = tally->samples;
		column.all_weight = tally->weight;
		column.is_uneven = tally->is_uneven;
		column.mean_weight =
			tally->selected.weight && tally->selected.count
				? (double)tally->selected.weight / (double)tally->selected.count
				: 1;
		TRY(vector_push(&selection->columns, column));
	}
	vector_sort_with(&selection->columns, compare_columns, profile);

	VECTOR(uint32_t) new_indexes CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&new_indexes, selection->columns.count));
	for (uint32_t i = 0; i < selection->columns.count; i++) {
		const void *found =
			table_find(&selector->columns, &selection->columns.items[i].key);
		new_indexes.items[table_index(&selector->columns, found)] = i;
	}
	/* The groups are never looked up by hash again, so their keys may change. */
	for (size_t i = 0; new_indexes.count && i < selection->groups.count; i++) {
		struct sample_group *group = table_at(&selection->groups, i);
		group->key.column = new_indexes.items[group->key.column];
	}
	for (size_t i = 0; new_indexes.count && i < selection->pairs.count; i++)
		selection->pairs.items[i].column =
			new_indexes.items[selection->pairs.items[i].column];
	return NULL;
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
	TRY(choose_events(&selector));
	if (!(options->needed & BY_OFF_CPU))
		join_waits(&selector);
	TRY(choose_code(&selector));
	if (options->needed & BY_HOST)
		TRY(find_host_runs(&selector));
	if (options->detail != WHOLE_STACKS && !options->focus)
		TRY(find_stand_in_stacks(&selector));
	find_unmatched(selection, &options->included_symbols);
	find_unmatched(selection, &options->excluded_symbols);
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
			    (options->needed & ~(BY_OFF_CPU | BY_HOST)) || has_window ||
			    spec->cpus.count || spec->tids.count || spec->pids.count,
		.first_slice =
			options->first_slice - (selector.reads_margins && options->first_slice),
		.end_slice = options->end_slice +
			     (selector.reads_margins && options->end_slice != UINT64_MAX),
		.on_sample = add_row,
		.context = &selector,
	};
	selection->profile_has_samples = has_window && profile->stacks.count > 1;
	TRY(options->self_time_event ? add_timings(&selector) : profile_scan(profile, &scan));
	vector_sort(&selection->moments, compare_moments);
	profile_for_each(pair, &profile->pairs)
		TRY(add_pair(&selector, pair));
	TRY(add_empty_columns(&selector));
	return order_columns(&selector);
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

bool selection_has_off_cpu(const struct selection *selection)
{
	vector_for_each(column, &selection->columns) {
		if (column->has_off_cpu)
			return true;
	}
	return false;
}

const char *group_core_kind(const struct profile *profile, const struct sample_group *group)
{
	row_id run = profile->tasks.items[group->key.task].run;
	/* Each run writes its CPUs after those of the one before. */
	for (size_t i = vector_count_up_to(&profile->cpus, run, run);
	     run && i > 1 && profile->cpus.items[i - 1].run == run; i--) {
		const struct cpu *cpu = &profile->cpus.items[i - 1];
		if (cpu->number == group->key.cpu)
			return cpu->core_kind;
	}
	return NULL;
}
