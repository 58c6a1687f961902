#include "daemon/count/figures.h"

#include <math.h>

struct adding {
	struct figures *figures;
	const struct count_plan *plan;
	const struct event_list *events;
	const struct measurement *measurement;
	bool is_scaled;
};

void figures_deinit(struct figures *figures)
{
	table_deinit(&figures->all);
	*figures = (struct figures){0};
}

/* Welford's update, which keeps the spread exact beside a large mean. */
static struct error *add_value(struct figures *figures, struct figure described, double value)
{
	bool is_new;
	struct figure *figure = table_upsert(&figures->all, &described.key, &is_new);
	TRY_ALLOC(figure);
	if (is_new)
		*figure = described;
	figure->least_running = fmin(figure->least_running, described.least_running);
	if (isnan(value))
		return NULL;
	double distance = value - figure->mean;
	figure->mean += distance / (double)++figure->runs;
	figure->squares += distance * (value - figure->mean);
	return NULL;
}

static double value_of(const struct adding *adding, const struct count *count)
{
	double scale = adding->events->events.items[count->event].scale;
	if (count_is_missing(count))
		return NAN;
	return (double)(adding->is_scaled ? count->scaled : count->measured) * (scale ? scale : 1);
}

static struct error *add_count(const struct adding *adding, const struct count *count)
{
	const struct event_spec *event = &adding->events->events.items[count->event];
	bool is_clock = event_is_clock(event);
	struct figure figure = {.key = {FIGURE_EVENT, count->owner, count->event},
				.unit = is_clock ? "ns" : event->unit,
				.note = event->kernel_refused && !is_clock ? "user mode only"
									   : NULL,
				.is_auxiliary = event->is_auxiliary,
				.least_running = count_running_percent(count)};
	return add_value(adding->figures, figure, value_of(adding, count));
}

/* The counts are one owner's. An event that it has no count of is of another kind of core. */
static struct error *add_metrics(const struct adding *adding, const struct count *first,
				 const struct count *end)
{
	const struct count_plan *plan = adding->plan;
	double counts[MAX_METRIC_EVENTS], running[MAX_METRIC_EVENTS], values[MAX_METRICS];
	for (size_t i = 0; i < plan->indexes.count; i++) {
		int index = plan->indexes.items[i];
		counts[i] = index == ELAPSED_TIME ? (double)adding->measurement->elapsed : 0;
		running[i] = 100;
		for (const struct count *count = first; count < end; count++) {
			if ((int)count->event != index)
				continue;
			counts[i] = value_of(adding, count);
			running[i] = count_running_percent(count);
		}
	}
	metric_set_evaluate(&plan->set, counts, values);
	for (uint32_t i = 0; i < plan->set.metrics.count; i++) {
		const struct metric *metric = &plan->set.metrics.items[i];
		struct figure figure = {
			.key = {FIGURE_METRIC, first->owner, i},
			.name = metric->name,
			.unit = i >= plan->first_share && i < plan->first_own ? "%" : NULL,
			.least_running = 100};
		for (size_t event = 0; event < plan->indexes.count; event++) {
			if (metric->events >> event & 1)
				figure.least_running = fmin(figure.least_running, running[event]);
		}
		if (!metric->is_hidden)
			TRY(add_value(adding->figures, figure, values[i]));
	}
	return NULL;
}

static struct error *add_time(struct figures *figures, uint32_t index, const char *name,
			      uint64_t nanoseconds)
{
	struct figure figure = {
		.key = {FIGURE_TIME, -1, index}, .name = name, .unit = "s", .least_running = NAN};
	return add_value(figures, figure, (double)nanoseconds / (double)SECOND);
}

/* Where the kernel's events are closed to this user, wait4 still gives a command's switches. */
static struct error *add_lacking(const struct adding *adding, bool from_rusage)
{
	long switches = adding->measurement->switches;
	vector_for_each(lacking, &adding->plan->lacking) {
		if (from_rusage != (lacking->is_in_rusage && switches >= 0))
			continue;
		uint32_t index = MAX_EVENTS + (uint32_t)(lacking - adding->plan->lacking.items);
		struct figure figure = {
			.key = {from_rusage ? FIGURE_EVENT : FIGURE_LACKING, -1, index},
			.name = lacking->name,
			.note = from_rusage ? "from the command's resource usage" : lacking->reason,
			.least_running = from_rusage ? 100 : NAN};
		TRY(add_value(adding->figures, figure, from_rusage ? (double)switches : NAN));
	}
	return NULL;
}

static int compare_by_owner(const void *left, const void *right)
{
	const struct count *a = left, *b = right;
	return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->event, b->event);
}

struct error *figures_add(struct figures *figures, const struct count_plan *plan,
			  const struct event_list *events, const struct measurement *measurement)
{
	count_list *counts = measurement->counts;
	struct adding adding = {figures, plan, events, measurement, counts_need_scaling(counts)};
	if (!figures->runs++)
		figures->all = TABLE_OF(struct figure);
	figures->elapsed += measurement->elapsed;
	vector_sort(counts, compare_by_owner);
	vector_for_each(count, counts)
		TRY(add_count(&adding, count));
	TRY(add_lacking(&adding, true));
	for (size_t first = 0, end = 0; first < counts->count; first = end) {
		while (end < counts->count &&
		       counts->items[end].owner == counts->items[first].owner)
			end++;
		TRY(add_metrics(&adding, &counts->items[first], &counts->items[end]));
	}
	TRY(add_time(figures, 0, "elapsed", measurement->elapsed));
	if (measurement->has_times) {
		TRY(add_time(figures, 1, "user", measurement->times.user));
		TRY(add_time(figures, 2, "system", measurement->times.kernel));
	}
	return add_lacking(&adding, false);
}

double figure_mean(const struct figure *figure)
{
	return figure->runs ? figure->mean : NAN;
}

double figure_deviation(const struct figure *figure)
{
	return figure->runs > 1 ? sqrt(figure->squares / (double)(figure->runs - 1)) : NAN;
}

double figure_error_percent(const struct figure *figure)
{
	double deviation = figure_deviation(figure);
	return deviation > 0 ? 100 * deviation / sqrt((double)figure->runs) / fabs(figure->mean)
			     : deviation;
}
