/* --by: a row for each combination of the chosen keys. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/cli/moment.h"
#include "lib/store/combine/combine.h"
#include "report/common/by_keys.h"
#include "report/common/labels.h"
#include "report/print/layout.h"
#include "report/print/report_rows.h"
#include "report/views/views.h"

enum {
	MAX_PADDED_WIDTH = 48
};

/* The table's entries are as long as the keys need: their values, then a vote for the app. */
struct vote {
	const char *name;
	uint64_t lead;
};

struct by_view {
	struct report *report;
	struct grouping rows;
	size_t widths[MAX_BY_KEYS][2];
	struct short_text clock; /* the one that text_of gave last */
};

static void by_view_deinit(struct by_view *view)
{
	grouping_deinit(&view->rows);
}

static struct error *add_group(struct by_view *view, const struct sample_group *group)
{
	const struct view_options *options = view->report->options;
	struct key_value key[MAX_BY_KEYS];
	for (size_t i = 0; i < options->by_count; i++) {
		key[i] = by_value(&options->by[i], view->report, group);
		TRY_ALLOC(key[i].text || options->by[i].key != BY_SYMBOL);
	}
	struct key_value *row = grouping_add(&view->rows, key, group);
	TRY_ALLOC(row);
	/*
	 * A process that ran several programs is named after the one with most samples, by a
	 * Boyer-Moore majority vote.
	 */
	struct vote *vote = (struct vote *)(row + options->by_count);
	const char *name = app_label(view->report, group->key.app);
	if (name == vote->name)
		vote->lead += group->cell.count;
	else if (group->cell.count > vote->lead)
		*vote = (struct vote){name, group->cell.count - vote->lead};
	else
		vote->lead -= group->cell.count;
	return NULL;
}

static bool is_step(const struct by_view *view, size_t index)
{
	return view->report->selection->options->step &&
	       view->report->options->by[index].key == BY_TIME;
}

/* On the scale of profile_time. */
static uint64_t step_start(const struct by_view *view, int64_t number)
{
	const struct selection_options *selected = view->report->selection->options;
	return selected->step_origin + (uint64_t)number * selected->step;
}

static uint64_t shown_step_start(const struct by_view *view, int64_t number)
{
	return shown_time(view->report->profile, step_start(view, number));
}

/* Enough to tell the steps apart, and to show where the first begins to a microsecond. */
static int step_decimals(const struct by_view *view)
{
	int step = second_decimals(view->report->selection->options->step);
	int start = second_decimals(shown_step_start(view, 0) / 1000 * 1000);
	return step > start ? step : start;
}

static const char *text_of(struct by_view *view, const struct key_value *row, size_t index)
{
	const struct view_options *options = view->report->options;
	const char *text = row[index].text;
	if (options->by[index].key == BY_CLOCK && view->report->selection->options->step) {
		int decimals = step_decimals(view);
		uint64_t start = step_start(view, row[index].number);
		view->clock = format_exact_clock(
			slice_to_clock(&view->report->profile->runs.items[1], 0), start,
			decimals < 3 && view->report->profile->time_zero ? 3 : decimals);
		return view->clock.text;
	}
	if (options->by[index].key == BY_CLOCK) {
		view->clock = format_clock(slice_to_clock(&view->report->profile->runs.items[1],
							  (uint64_t)row[index].number));
		return view->clock.text;
	}
	if (options->by[index].key == BY_PID)
		return ((const struct vote *)(row + options->by_count))->name;
	return text && options->by[index].key == BY_FILE && !options->long_names ? base_name(text)
										 : text;
}

static int compare_rows(const void *left, const void *right, const void *context)
{
	const struct by_view *view = context;
	const struct view_options *options = view->report->options;
	const struct key_value *a = left, *b = right;
	int order = options->by[0].key == BY_TIME ? COMPARE(a->number, b->number) : 0;
	order = order ? order : grouping_compare_heat(&view->rows, a, b);
	for (size_t i = 0; i < options->by_count && !order; i++) {
		order = COMPARE(a[i].number, b[i].number);
		order = order ? order : strcmp(or_empty(a[i].text), or_empty(b[i].text));
	}
	return options->reverse ? -order : order;
}

/* With no line it only measures; with no row it does the titles. */
static void lay_out(struct by_view *view, struct line *line, const struct key_value *row)
{
	const struct view_options *options = view->report->options;
	for (size_t i = 0; i < options->by_count; i++) {
		const char *parts[2] = {options->by[i].number_title, options->by[i].text_title};
		struct short_text number = {"-"};
		if (row && is_step(view, i))
			number = format_seconds(shown_step_start(view, row[i].number),
						step_decimals(view));
		else if (row && row[i].number >= 0)
			snprintf(number.text, sizeof(number.text), "%" PRId64, row[i].number);
		if (row && parts[0])
			parts[0] = number.text;
		if (row && parts[1])
			parts[1] = text_of(view, row, i) ? text_of(view, row, i) : "-";
		for (int part = 0; part < 2; part++) {
			size_t *width = &view->widths[i][part];
			size_t needed = parts[part] && !line ? visible_width(parts[part]) + 2 : 0;
			if (parts[part] && line)
				line_cell(line, parts[part], *width);
			else if (needed > *width && needed <= MAX_PADDED_WIDTH)
				*width = needed;
		}
	}
	if (line)
		line_end(line);
}

static struct error *print_rows(struct by_view *view)
{
	const struct report *report = view->report;
	lay_out(view, NULL, NULL);
	vector_for_each(row, &view->rows.order)
		lay_out(view, NULL, *row);
	struct line line = {report->out, 0};
	if (!report->options->no_header) {
		line_count_titles(&line, report);
		lay_out(view, &line, NULL);
	}
	VECTOR(struct cell) sums CLEANUP_VECTOR = {0};
	TRY(vector_extend_to(&sums, report->totals.count));
	vector_for_each(row, &view->rows.order) {
		line_counts(&line, report, grouping_cells(&view->rows, *row), report->totals.items,
			    sums.items);
		lay_out(view, &line, *row);
	}
	return NULL;
}

static void write_values(struct by_view *view, struct row_writer *writer,
			 const struct key_value *row)
{
	const struct view_options *options = view->report->options;
	for (size_t i = 0; i < options->by_count; i++) {
		if (is_step(view, i))
			row_writer_number(writer, shown_step_start(view, row[i].number));
		else if (options->by[i].number_title)
			row_writer_id(writer, row[i].number);
		if (options->by[i].text_title)
			row_writer_text(writer, text_of(view, row, i));
	}
}

static void write_rows(struct by_view *view)
{
	const struct report *report = view->report;
	struct row_writer writer = report_rows(report);
	for (size_t i = 0; i < report->options->by_count; i++) {
		row_writer_add_columns(&writer, is_step(view, i)
							? "time_ns"
							: report->options->by[i].number_title);
		row_writer_add_columns(&writer, report->options->by[i].text_title);
	}
	report_rows_begin(report, &writer, "by");
	vector_for_each(row, &view->rows.order) {
		struct cell_row cells = grouping_row(&view->rows, *row);
		cell_row_for_each(column, cells) {
			if (report_rows_counts(report, &writer, cells.cells, report->totals.items,
					       column))
				write_values(view, &writer, *row);
		}
	}
	report_rows_end(&writer);
}

struct error *view_by(struct report *report)
{
	size_t key_size = report->options->by_count * sizeof(struct key_value);
	struct by_view view DEINIT(by_view_deinit) = {
		.report = report,
		.rows = {.rows = {.key_size = key_size,
				  .entry_size = key_size + sizeof(struct vote)},
			 .columns = report->totals.count,
			 .cells = CELL_MATRIX_OF(report->selection)},
	};
	selection_for_each(group, report->selection)
		TRY(add_group(&view, group));
	TRY(grouping_sort(&view.rows, compare_rows, &view));
	size_t kept = 0;
	vector_for_each(row, &view.rows.order) {
		if (row_reaches_threshold(report, grouping_row(&view.rows, *row),
					  report->totals.items))
			view.rows.order.items[kept++] = *row;
	}
	view.rows.order.count = kept;
	if (report->options->format == FORMAT_TEXT)
		return print_rows(&view);
	write_rows(&view);
	return NULL;
}
