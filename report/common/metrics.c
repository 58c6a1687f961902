#include "report/common/metrics.h"

#include <math.h>

#include "report/common/columns.h"
#include "report/common/ratio_cores.h"

/*
 * The standard error of a share should be 5 points at most. The mean of n readings between 0 and 1
 * is within 50 / sqrt(n) points. A ratio p of two events that are sampled apart is within
 * 100 p sqrt(2 / n), which is 5 points at 400 samples for a share of 70%.
 */
enum {
	LEAST_READINGS = 100,
	LEAST_SAMPLES = 400
};

void report_metrics_deinit(struct report_metrics *metrics)
{
	metric_set_deinit(&metrics->set);
	free(metrics->selected_runs);
}

static bool have_same_formulas(const struct run *a, const struct run *b)
{
	return same_text(a->topdown, b->topdown) && same_text(a->metrics, b->metrics);
}

static bool is_selected(const struct query *query, const struct profile *profile, row_id run)
{
	return spec_wants_host(&query->spec, profile->runs.items[run].host) &&
	       (!query->selected.wanted_runs || query->selected.wanted_runs[run]);
}

/* Where the runs differ, those with no sample that passes the filters must have no say. */
static struct error *narrow_runs(struct report_metrics *metrics, struct query *query,
				 const struct profile *profile)
{
	bool may_differ = query->shown.metrics && profile->runs.count > 2;
	profile_for_each(run, &profile->runs)
		may_differ |= !have_same_formulas(run, &profile->runs.items[1]);
	if (!may_differ)
		return NULL;
	struct selection_options options = query->selected;
	options.joins = JOIN_NO_RUNS;
	options.merged |= BY_CPU | BY_THREAD | BY_PID;
	struct selection trial DEINIT(selection_deinit) = {0};
	TRY(selection_make(profile, &options, &trial));
	TRY_ALLOC(metrics->selected_runs = calloc(profile->runs.count, sizeof(bool)));
	vector_for_each(column, &trial.columns) {
		if (!column->total.count)
			continue;
		metrics->selected_runs[profile->events.items[column->key.event].run] = true;
		query->selected.wanted_runs = metrics->selected_runs;
	}
	return NULL;
}

/* NULL unless the runs that are selected have formulas, and all the same ones. */
static const struct run *find_formulas(const struct query *query, const struct profile *profile)
{
	const struct run *first = NULL;
	bool differ = false;
	unsigned split = 0;
	profile_for_each(event, &profile->events) {
		const struct run *run = &profile->runs.items[event->run];
		if (!is_selected(query, profile, event->run))
			continue;
		first = first ? first : run;
		differ |= !have_same_formulas(run, first);
		split |= (run->separate_cpu ? BY_CPU : 0) |
			 (run->separate_thread ? BY_THREAD | BY_PID : 0);
	}
	if (differ)
		cli_say("the recorded metrics are left out, as these runs do not all have the same "
			"formulas; choose among the runs by file, program, host:, tgid:, --from or --to");
	if (differ || !first || (!first->topdown && !first->metrics))
		return NULL;
	if (query->shown.metrics || !(split & ~query->selected.merged))
		return first;
	cli_say("the recorded metrics need all threads and CPUs in one column; to see them, add "
		"--merge=cpu,tgid");
	return NULL;
}

static struct error *add_recorded(struct report_metrics *metrics, const struct run *run)
{
	if (run->topdown)
		TRY(metric_set_parse(&metrics->set, run->topdown));
	metrics->topdown_metrics = metrics->set.metrics.count;
	metrics->topdown_events = metrics->set.events.count;
	/* Each kind of core's slots are worked out from its cycles or slots, which are named first.
	 */
	vector_for_each(metric, &metrics->set.metrics) {
		if (metric->events && ends_with(metric->name, "slots"))
			metrics->slot_events |= UINT64_C(1) << __builtin_ctzll(metric->events);
	}
	if (run->metrics)
		TRY(metric_set_parse(&metrics->set, run->metrics));
	metrics->recorded_metrics = metrics->set.metrics.count;
	metrics->recorded = run->metrics;
	return NULL;
}

static void say_if_events_hide_formulas(const struct query *query, const struct profile *profile)
{
	profile_for_each(event, &profile->events) {
		const struct run *run = &profile->runs.items[event->run];
		if ((run->topdown || run->metrics) && !event->is_auxiliary &&
		    is_selected(query, profile, event->run) &&
		    spec_wants_event(&query->spec, event)) {
			cli_say("the recorded metrics need all of their events; to see them, leave "
				"out event:, count: and unit-mask:");
			return;
		}
	}
}

/* A run that has only some of the events would add to one side of a ratio. */
static struct error *check_runs_are_whole(const struct metric_set *set, const struct query *query,
					  const struct profile *profile)
{
	uint64_t *found CLEANUP(free) = calloc(profile->runs.count, sizeof(*found));
	TRY_ALLOC(found);
	uint64_t anywhere = 0;
	profile_for_each(event, &profile->events) {
		for (size_t i = 0; i < set->events.count; i++) {
			if (is_selected(query, profile, event->run) &&
			    event_is_called(event, set->events.items[i]))
				found[event->run] |= UINT64_C(1) << i;
		}
		anywhere |= found[event->run];
	}
	for (size_t run = 1; run < profile->runs.count; run++) {
		if (found[run] && found[run] != anywhere)
			return error_new(
				"--metric: %s and %s were recorded in different runs; record both "
				"at once, or choose the runs that have both",
				set->events.items[__builtin_ctzll(found[run])],
				set->events.items[__builtin_ctzll(anywhere & ~found[run])]);
	}
	return NULL;
}

struct error *report_metrics_prepare(struct report_metrics *metrics, struct query *query,
				     const struct profile *profile)
{
	const struct profile_spec *spec = &query->spec;
	bool chooses_events = spec->events.count || spec->counts.count || spec->unit_masks.count;
	if (chooses_events && !query->shown.metrics)
		say_if_events_hide_formulas(query, profile);
	else
		TRY(narrow_runs(metrics, query, profile));
	const struct run *run = chooses_events ? NULL : find_formulas(query, profile);
	struct error *damage CLEANUP(error_free) = run ? add_recorded(metrics, run) : NULL;
	if (damage) {
		cli_say("warning: the recorded metrics cannot be read, so they are left out: %s",
			damage->message);
		metric_set_deinit(&metrics->set);
		*metrics = (struct report_metrics){.selected_runs = metrics->selected_runs};
	}
	if (query->shown.metrics)
		TRY(metric_set_parse(&metrics->set, query->shown.metrics));
	if (!metrics->set.metrics.count) {
		query->selected.wanted_runs = NULL;
		return NULL;
	}
	if (query->shown.metrics)
		TRY(check_runs_are_whole(&metrics->set, query, profile));
	query->selected.joins = JOIN_ANY_RATE;
	query->selected.wants_auxiliary = !chooses_events;
	query->selected.merged |= BY_CPU | BY_THREAD | BY_PID;
	if (metrics->set.metrics.count == metrics->topdown_metrics)
		return NULL;
	struct text names DEINIT(text_deinit) = {0};
	for (size_t i = metrics->topdown_events; i < metrics->set.events.count; i++) {
		const char *name = metrics->set.events.items[i];
		profile_for_each(event, &profile->events) {
			if (!event_is_called(event, name))
				continue;
			if (event->absent_on)
				text_add_item(&names, " ", event->name);
			/* Otherwise a timer's column would have the waits in it too. */
			query->selected.needed |= event->is_clock ? BY_OFF_CPU : 0;
		}
	}
	return keep_to_common_cores(query, profile, text_string(&names));
}

static struct error *find_column(struct report_metrics *metrics, const struct report *report,
				 size_t index)
{
	const char *name = metrics->set.events.items[index];
	size_t column;
	if (!strcmp(name, DURATION_EVENT))
		return error_new("--metric: a function has no " DURATION_EVENT
				 "; record cpu-clock for its time");
	TRY(find_event_column(report->selection, "--metric", name, &column));
	TRY(check_column_counts(report, "--metric", column));
	const struct event *event = column_event(report, column);
	if (event->is_clock && event->stands_for && strcasecmp(name, event->name) != 0)
		return error_new("--metric: %s was not recorded, as a timer stood in for it; write "
				 "%s for that timer's nanoseconds",
				 name, event->name);
	for (size_t i = 0; i < index; i++) {
		if (metrics->columns[i] == SIZE_MAX)
			continue;
		const char *other = metrics->set.events.items[i];
		if (metrics->columns[i] == column && (strchr(name, ':') || strchr(other, ':')))
			return error_new("--metric: %s and %s are one event here; record both",
					 other, name);
		if (column_event(report, metrics->columns[i])->run != event->run)
			return error_new("--metric: %s and %s were recorded in different runs; "
					 "record both at once",
					 other, name);
	}
	metrics->columns[index] = column;
	return NULL;
}

/* In every run, or else the row's split is no better than a sampled one. */
static bool is_only_read(const struct report *report, const struct event *event)
{
	const bool *wanted_runs = report->selection->options->wanted_runs;
	profile_for_each(other, &report->profile->events) {
		if (other->name == event->name && (other->period || other->frequency) &&
		    (!wanted_runs || wanted_runs[other->run]))
			return false;
	}
	return true;
}

/* The user gave no such option for a recorded metric. */
static const char *without_option(const char *message)
{
	return starts_with(message, "--metric: ") ? message + strlen("--metric: ") : message;
}

/* A recorded metric that cannot be had is left blank, as the report is of use without it. */
struct error *report_metrics_bind(struct report_metrics *metrics, struct report *report)
{
	const struct metric_set *set = &metrics->set;
	if (!set->metrics.count)
		return NULL;
	uint64_t asked_for = 0;
	for (size_t i = metrics->recorded_metrics; i < set->metrics.count; i++)
		asked_for |= set->metrics.items[i].events;
	bool has_warned = false;
	metrics->least_samples = LEAST_SAMPLES;
	for (size_t i = 0; i < set->events.count; i++) {
		metrics->columns[i] = SIZE_MAX;
		struct error *error CLEANUP(error_free) = find_column(metrics, report, i);
		if (error && (asked_for >> i & 1))
			return TAKE(error);
		if (error && !has_warned)
			cli_say("warning: a recorded metric is left blank: %s",
				without_option(error->message));
		has_warned |= error != NULL;
		const struct event *event =
			error ? NULL : column_event(report, metrics->columns[i]);
		if (event && i < metrics->topdown_events && is_only_read(report, event))
			metrics->least_samples = LEAST_READINGS;
	}
	report->metrics = metrics;
	return NULL;
}

void report_metrics_evaluate(const struct report *report, const struct cell *cells,
			     double values[MAX_METRICS])
{
	const struct report_metrics *metrics = report->metrics;
	double counts[MAX_METRIC_EVENTS];
	uint64_t samples = 0;
	for (size_t i = 0; i < metrics->set.events.count; i++) {
		size_t column = metrics->columns[i];
		counts[i] = NAN;
		if (column == SIZE_MAX ||
		    running_percent(&report->selection->columns.items[column]) == 0)
			continue;
		counts[i] =
			scaled_weight(report, cells, column) * column_event(report, column)->scale;
		samples += metrics->slot_events >> i & 1 ? cells[column].count : 0;
	}
	metric_set_evaluate(&metrics->set, counts, values);
	for (size_t i = 0; samples < metrics->least_samples && i < metrics->set.metrics.count;
	     i++) {
		if (metrics->set.metrics.items[i].earliest < metrics->topdown_metrics)
			values[i] = NAN;
	}
}
