/* Which events share a column, and the columns' totals and order. */
#include "report/select/selector.h"

/* Whether its run has the event twice, so that only the rate may tell them apart. */
static bool has_twin(const struct profile *profile, const struct event *event)
{
	profile_for_each_of_run(other, &profile->events, event->run) {
		if (other != event && other->name == event->name && other->user == event->user &&
		    other->kernel == event->kernel && other->unit_mask == event->unit_mask)
			return true;
	}
	return false;
}

/* --topdown calls its cycles so, where a plain run has the vendor's name for them. */
static bool are_lent_cycles(const struct profile *profile, const struct event *lent,
			    const struct event *plain)
{
	return profile->runs.items[lent->run].topdown && !strcmp(lent->name, "cycles") &&
	       lent->run != plain->run && !plain->is_clock && event_is_called(plain, "cycles");
}

static bool shares_column(const struct selector *selector, const struct event *a,
			  const struct event *b)
{
	const struct profile *profile = selector->profile;
	unsigned merged = selector->options->merged;
	if (selector->options->joins == JOIN_NO_RUNS ||
	    (a->name != b->name && !are_lent_cycles(profile, a, b) &&
	     !are_lent_cycles(profile, b, a)))
		return false;
	/*
	 * A timer that replaced cycles has a period derived from the CPU's speed, which varies
	 * between runs.
	 */
	bool same_rate =
		(a->frequency == b->frequency || (a->period && (merged & BY_FREQUENCY))) &&
		(a->period == b->period || (a->stands_for && a->requested == b->requested));
	if (!same_rate && selector->options->joins == JOIN_ANY_RATE)
		same_rate = !has_twin(profile, a) && !has_twin(profile, b);
	bool same_mask = (merged & BY_UNIT_MASK) ||
			 (a->unit_mask == b->unit_mask && a->mask_name == b->mask_name);
	bool are_twins = a->run == b->run && !(merged & BY_UNIT_MASK) && a != b;
	bool same_unit =
		a->scale == b->scale && a->unit == b->unit && a->weight_field == b->weight_field;
	return same_rate && same_mask && same_unit && a->kernel == b->kernel &&
	       a->user == b->user && a->is_auxiliary == b->is_auxiliary && !are_twins;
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
		const struct profile_spec *spec = selector->options->spec;
		const bool *wanted_runs = selector->options->wanted_runs;
		if (!spec_wants_event(spec, event) || (wanted_runs && !wanted_runs[event->run]) ||
		    (event->is_auxiliary && !selector->options->wants_auxiliary &&
		     !spec->events.count))
			continue;
		vector_for_each(first, &firsts) {
			if (!*column &&
			    shares_column(selector, &profile->events.items[*first], event))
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
static struct error *join_waits(struct selector *selector)
{
	const struct profile *profile = selector->profile;
	row_id *columns = selector->event_columns.items;
	/* By run: the column of its first clock. */
	row_id *clocks CLEANUP(free) = calloc(profile->runs.count, sizeof(*clocks));
	TRY_ALLOC(clocks);
	profile_for_each(event, &profile->events) {
		if (event->is_clock && !event->is_off_cpu && !clocks[event->run])
			clocks[event->run] = columns[profile_id_of(event, &profile->events)];
	}
	profile_for_each(event, &profile->events) {
		row_id *column = &columns[profile_id_of(event, &profile->events)];
		if (event->is_off_cpu && *column && clocks[event->run])
			*column = clocks[event->run];
	}
	return NULL;
}

struct error *selector_choose_events(struct selector *selector)
{
	TRY(choose_events(selector));
	return selector->options->needed & BY_OFF_CPU ? NULL : join_waits(selector);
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
	int order = COMPARE(first->is_auxiliary, second->is_auxiliary);
	order = order ? order : COMPARE(!a->total.count, !b->total.count);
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

/* Fills in, for the event of each column, what all the events that share it say. */
static void add_up_events(const struct selector *selector, struct report_column *by_event)
{
	const struct profile *profile = selector->profile;
	profile_for_each(event, &profile->events) {
		row_id id = profile_id_of(event, &profile->events);
		struct report_column *column = &by_event[selector->event_columns.items[id]];
		column->has_off_cpu |= event->is_off_cpu;
		if (event->is_off_cpu)
			continue;
		column->time_enabled += event->time_enabled;
		column->time_running += event->time_running;
		if (event->counted || selector->tallies.items[id].has_own_samples)
			coverage_add(&column->coverage, event);
	}
}

static struct error *order_columns(struct selector *selector)
{
	struct selection *selection = selector->selection;
	const struct profile *profile = selector->profile;
	struct report_column *by_event CLEANUP(free) =
		calloc(profile->events.count, sizeof(*by_event));
	TRY_ALLOC(by_event);
	add_up_events(selector, by_event);
	for (size_t i = 0; i < selector->columns.count; i++) {
		const struct report_column *counted = table_at(&selector->columns, i);
		struct report_column column = by_event[counted->key.event];
		column.key = counted->key;
		column.total = counted->total;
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

struct error *selection_survey_columns(struct selection *selection)
{
	bool *is_seen CLEANUP(free) = calloc(selection->profile->events.count, sizeof(bool));
	TRY_ALLOC(is_seen);
	vector_for_each(column, &selection->columns) {
		const struct column_key *key = &column->key,
					*first = &selection->columns.items[0].key;
		selection->varying |= (key->event != first->event ? BY_UNIT_MASK : 0) |
				      (key->pid != first->pid ? BY_PID : 0) |
				      (key->tid != first->tid ? BY_THREAD : 0) |
				      (key->cpu != first->cpu ? BY_CPU : 0);
		selection->has_off_cpu |= column->has_off_cpu;
		column->is_first = !is_seen[key->event];
		is_seen[key->event] = true;
		if (column->is_first)
			TRY(vector_push(&selection->first_columns,
					(row_id)(column - selection->columns.items)));
	}
	return NULL;
}

struct error *selector_finish_columns(struct selector *selector)
{
	TRY(add_empty_columns(selector));
	TRY(order_columns(selector));
	return selection_survey_columns(selector->selection);
}
