#include "report/common/columns.h"

#include <math.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/store/memory_labels.h"
#include "report/common/labels.h"

#define MOST_ROUNDING_ERROR 0.01
/* Readers of these formats keep counts in 32 bits. */
#define MOST_UNITS 0x1p31

enum {
	VARIES_BY_EVENT = BY_UNIT_MASK
};

struct error *parse_merge(const char *text, unsigned *merged)
{
	static const char *const names[] = {"cpu", "tid", "tgid", "unitmask", "lib", "all", NULL};
	static const unsigned keys[] = {BY_CPU,       BY_THREAD, BY_THREAD | BY_PID,
					BY_UNIT_MASK, BY_APP,    ~0U};
	int_list chosen CLEANUP_VECTOR = {0};
	TRY(parse_choices(text, names, "thing to merge", &chosen));
	*merged = 0;
	vector_for_each(index, &chosen)
		*merged |= keys[*index];
	return NULL;
}

struct error *check_columns(const struct selection *selection)
{
	unsigned keys = selection->varying;
	bool by_thread = keys & (BY_PID | BY_THREAD);
	if (by_thread && (keys & BY_CPU))
		return error_new("columns can be by thread or by CPU, not both; add --merge=cpu or "
				 "--merge=tgid, or use --by=thread,cpu");
	if ((keys & VARIES_BY_EVENT) && keys != VARIES_BY_EVENT)
		return error_new(
			"columns can be by event or by %s, not both; add --merge=%s, or choose "
			"one with event:NAME",
			by_thread ? "thread" : "CPU", by_thread ? "tgid" : "cpu");
	return NULL;
}

struct error *check_one_event(const struct selection *selection, const char *holder)
{
	if (selection->columns.count <= 1)
		return NULL;
	struct text names DEINIT(text_deinit) = {0};
	vector_for_each(column, &selection->columns) {
		const struct event *event = &selection->profile->events.items[column->key.event];
		text_add_item(&names, ", ", event->name);
		if (event->period)
			text_add(&names, ":%llu", (unsigned long long)event->period);
		if (event->kernel != event->user)
			text_add(&names, " (%s only)", event->user ? "user" : "kernel");
	}
	return error_new(
		"%s holds one event, and here are %s; choose with event:NAME, count:N or unit-mask:N",
		holder, text_string(&names));
}

struct error *find_event_column(const struct selection *selection, const char *option,
				const char *name, size_t *index)
{
	struct text known DEINIT(text_deinit) = {0};
	size_t matches = 0, exact_matches = 0;
	for (size_t i = 0; i < selection->columns.count; i++) {
		row_id id = selection->columns.items[i].key.event;
		const struct event *event = &selection->profile->events.items[id];
		text_add_item(&known, ", ", event_label(selection, id));
		bool is_exact = !strcasecmp(event_label(selection, id), name);
		if (is_exact ? !exact_matches++
			     : event_is_called(event, name) && !matches++ && !exact_matches)
			*index = i;
	}
	matches = exact_matches ? exact_matches : matches;
	if (matches == 1)
		return NULL;
	if (matches)
		return error_new(
			"%s: more than one event here is called %s; write it as it was recorded (%s), or choose with count:N",
			option, name, text_string(&known));
	return error_new("%s: no event here is called %s; there %s %s", option, name,
			 selection->columns.count == 1 ? "is only" : "are", text_string(&known));
}

struct error *check_column_counts(const struct report *report, const char *option, size_t index)
{
	const struct event *event = column_event(report, index);
	if (!event_weighs_latency(event))
		return NULL;
	return error_new("%s: %s weighs its samples' latencies, whose sum grows with the sampling "
			 "rate; for a count, record or import with --weight period",
			 option, event->name);
}

/* An event that multiplexing never scheduled would give a false ratio of 0. */
static struct error *check_was_scheduled(const struct selection *selection, size_t index)
{
	const struct report_column *column = &selection->columns.items[index];
	if (running_percent(column) > 0)
		return NULL;
	return error_new(
		"--ratio: %s was never scheduled on a counter; record fewer events at once, "
		"or for longer",
		event_label(selection, column->key.event));
}

/* An event such as cpu/event=0xc0/ has slashes of its own. */
static char *find_divider(const struct selection *selection, char *names)
{
	for (char *slash = names; (slash = strchr(slash, '/')); slash++) {
		struct path above = path_format("%.*s", (int)(slash - names), names);
		size_t index;
		struct error *error CLEANUP(error_free) =
			find_event_column(selection, "--ratio", trim(above.text), &index);
		if (!error)
			return slash;
	}
	return strchr(names, '/');
}

struct error *find_ratio_columns(struct report *report)
{
	struct path names = path_format("%s", report->options->ratio);
	char *above = names.text, *below = find_divider(report->selection, above);
	if (below)
		*below++ = '\0';
	if (!below || !*trim(above) || !*trim(below))
		return error_new("--ratio needs two events, as in instructions/cycles");
	TRY(find_event_column(report->selection, "--ratio", trim(above), &report->numerator));
	TRY(find_event_column(report->selection, "--ratio", trim(below), &report->denominator));
	TRY(check_column_counts(report, "--ratio", report->numerator));
	TRY(check_column_counts(report, "--ratio", report->denominator));
	const struct event *events = report->profile->events.items;
	const struct report_column *columns = report->selection->columns.items;
	if (events[columns[report->numerator].key.event].run !=
	    events[columns[report->denominator].key.event].run)
		return error_new(
			"--ratio: these events were recorded in different runs; record both at once, with " OPERF
			" -e A,B");
	TRY(check_was_scheduled(report->selection, report->numerator));
	return check_was_scheduled(report->selection, report->denominator);
}

double running_percent(const struct report_column *column)
{
	return column->time_enabled
		       ? 100.0 * (double)column->time_running / (double)column->time_enabled
		       : 100;
}

uint64_t column_nominal_period(const struct report *report, size_t index)
{
	const struct report_column *column = &report->selection->columns.items[index];
	const struct event *event = column_event(report, index);
	if (column->has_off_cpu || report->selection->options->self_time_event ||
	    (!event->period && !event->is_clock) || event->weight_field)
		return 0;
	if (event->period)
		return event->period;
	/* perf_swevent_init_hrtimer turns a clock's frequency into this period. */
	if (event->frequency && event->frequency <= SECOND)
		return SECOND / event->frequency;
	return (uint64_t)fmin(fmax(column->mean_weight, 1), 0x1p63);
}

static uint64_t nearest_units(uint64_t weight, uint64_t unit)
{
	return weight / unit + (weight % unit >= unit - unit / 2);
}

uint64_t round_next(struct cumulative_rounding *rounding, uint64_t weight)
{
	if (!rounding->unit)
		return weight;
	uint64_t before = nearest_units(rounding->sum, rounding->unit);
	rounding->sum += weight;
	return nearest_units(rounding->sum, rounding->unit) - before;
}

/*
 * The weight that rounding to `unit` would misstate: groups below one unit, plus the net error of
 * the rest.
 */
static double rounding_error(const struct selection *selection, row_id event, uint64_t unit)
{
	double light = 0, others = 0;
	selection_for_each(group, selection) {
		if (selection->columns.items[group->key.column].key.event == event)
			*(group->cell.weight < unit ? &light : &others) +=
				(double)cell_in_units(group->cell, unit) * (double)unit -
				(double)group->cell.weight;
	}
	return light + fabs(others);
}

uint64_t counting_unit(const struct selection *selection, const struct report_column *column)
{
	if (!column->is_uneven)
		return 0;
	double whole = 0;
	vector_for_each(other, &selection->columns)
		whole += other->key.event == column->key.event ? (double)other->total.weight : 0;
	uint64_t unit = (uint64_t)fmin(fmax(column->mean_weight, 1), 0x1p63);
	while (unit > 1 && whole / (double)unit < MOST_UNITS / 2 &&
	       rounding_error(selection, column->key.event, unit) > MOST_ROUNDING_ERROR * whole)
		unit /= 2;
	return unit;
}

uint64_t cell_in_units(struct cell cell, uint64_t unit)
{
	if (!unit || !cell.count)
		return cell.count;
	return (uint64_t)fmin(fmax(round((double)cell.weight / (double)unit), 1), 0x1p63);
}

double scaled_weight(const struct report *report, const struct cell *cells, size_t column)
{
	const struct report_column *info = &report->selection->columns.items[column];
	double scale =
		info->time_running ? (double)info->time_enabled / (double)info->time_running : 1;
	return (double)cells[column].weight * scale;
}

double cells_ratio(const struct report *report, const struct cell *cells)
{
	double below = scaled_weight(report, cells, report->denominator);
	return below > 0 ? scaled_weight(report, cells, report->numerator) / below : NAN;
}

const char *column_name(struct report *report, size_t column)
{
	const struct selection *selection = report->selection;
	const char *label = event_label(selection, selection->columns.items[column].key.event);
	for (size_t i = 0; i < column; i++) {
		if (!strcmp(label, event_label(selection, selection->columns.items[i].key.event)))
			return pool_format(&report->strings, "%s_%zu", label, column + 1);
	}
	return label;
}
