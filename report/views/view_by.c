/* --by: a row for each combination of the chosen keys. */
#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/cli/moment.h"
#include "lib/store/combine/combine.h"
#include "report/common/labels.h"
#include "report/print/layout.h"
#include "report/print/report_rows.h"
#include "report/views/by_keys.h"
#include "report/views/views.h"

/* A key is a number, a text or both; as text it is shown in that order. These are their titles. */
static const struct {
	const char *number, *text;
} key_parts[MAX_BY_KEYS] = {
	[BY_APP] = {NULL, "app"},       [BY_IMAGE] = {NULL, "image"},
	[BY_MODULE] = {NULL, "module"}, [BY_SYMBOL] = {NULL, "symbol"},
	[BY_FILE] = {NULL, "file"},     [BY_LINE] = {"line", NULL},
	[BY_PID] = {"pid", "process"},  [BY_THREAD] = {"tid", "comm"},
	[BY_CPU] = {"cpu", NULL},       [BY_CORE] = {NULL, "core"},
	[BY_CGROUP] = {NULL, "cgroup"}, [BY_MODE] = {NULL, "mode"},
	[BY_TIME] = {"second", NULL},   [BY_INNER_PID] = {"inner_pid", NULL},
	[BY_HOST] = {NULL, "host"},     [BY_CLOCK] = {NULL, "clock"},
};

enum {
	NO_NUMBER = -1,
	MAX_PADDED_WIDTH = 48
};

struct by_value {
	const char *text; /* interned by the profile or the report, or a constant */
	int64_t number;
};

/* The table's entries are as long as the keys need: their values, then a vote for the app. */
struct vote {
	const char *name;
	uint64_t lead;
};

static struct by_value value_of(struct report *report, enum by_key key,
				const struct sample_group *group)
{
	const struct profile *profile = report->profile;
	const struct frame *frame = group_frame(profile, group);
	const struct task *task = &profile->tasks.items[group->key.task];
	switch (key) {
	case BY_APP:
		return (struct by_value){app_label(report, group->key.app), 0};
	case BY_IMAGE:
		return (struct by_value){image_label(report, frame->image), 0};
	case BY_MODULE:
		return (struct by_value){module_label(profile, group), 0};
	case BY_SYMBOL:
		return (struct by_value){symbol_label(report, frame->image, frame->symbol), 0};
	case BY_FILE:
		/* By its whole path, which is shortened only when it is shown. */
		return (struct by_value){profile->source_files.items[frame->file].path, 0};
	case BY_LINE:
		return (struct by_value){NULL, frame->file ? frame->line : NO_NUMBER};
	case BY_PID:
		return (struct by_value){NULL, task->pid};
	case BY_INNER_PID:
		return (struct by_value){NULL, task->inner_pid ? task->inner_pid : NO_NUMBER};
	case BY_THREAD:
		return (struct by_value){task->comm, task->tid};
	case BY_CPU:
		return (struct by_value){NULL, group->key.cpu};
	case BY_CORE:
		return (struct by_value){group_core_kind(profile, group), 0};
	case BY_CGROUP:
		return (struct by_value){task->cgroup, 0};
	case BY_MODE:
		return (struct by_value){cpu_mode_names[group_mode(profile, group)], 0};
	case BY_HOST:
		return (struct by_value){profile->runs.items[group->key.run].host, 0};
	default:
		return (struct by_value){NULL, group->key.slice};
	}
}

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
	struct by_value key[MAX_BY_KEYS];
	for (size_t i = 0; i < options->by_count; i++) {
		key[i] = value_of(view->report, (enum by_key)options->by[i], group);
		TRY_ALLOC(key[i].text || options->by[i] != BY_SYMBOL);
	}
	struct by_value *row = grouping_add(&view->rows, key, group);
	TRY_ALLOC(row);
	/* A process that ran several programs is called after the one that most of its samples are
	 * in. */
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

static const char *text_of(struct by_view *view, const struct by_value *row, size_t index)
{
	const struct view_options *options = view->report->options;
	const char *text = row[index].text;
	if (options->by[index] == BY_CLOCK) {
		view->clock = format_clock(slice_to_clock(&view->report->profile->runs.items[1],
							  (uint64_t)row[index].number));
		return view->clock.text;
	}
	if (options->by[index] == BY_PID)
		return ((const struct vote *)(row + options->by_count))->name;
	return text && options->by[index] == BY_FILE && !options->long_names ? base_name(text)
									     : text;
}

static int compare_rows(const void *left, const void *right, const void *context)
{
	const struct by_view *view = context;
	const struct view_options *options = view->report->options;
	const struct by_value *a = left, *b = right;
	int order = options->by[0] == BY_TIME ? COMPARE(a->number, b->number) : 0;
	order = order ? order : grouping_compare_heat(&view->rows, a, b);
	for (size_t i = 0; i < options->by_count && !order; i++) {
		order = COMPARE(a[i].number, b[i].number);
		order = order ? order : strcmp(or_empty(a[i].text), or_empty(b[i].text));
	}
	return options->reverse ? -order : order;
}

/* With no line it only measures; with no row it does the titles. */
static void lay_out(struct by_view *view, struct line *line, const struct by_value *row)
{
	const struct view_options *options = view->report->options;
	for (size_t i = 0; i < options->by_count; i++) {
		const char *parts[2] = {key_parts[options->by[i]].number,
					key_parts[options->by[i]].text};
		char number[24] = "-";
		if (row && row[i].number >= 0)
			snprintf(number, sizeof(number), "%" PRId64, row[i].number);
		if (row && parts[0])
			parts[0] = number;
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
			 const struct by_value *row)
{
	const struct view_options *options = view->report->options;
	for (size_t i = 0; i < options->by_count; i++) {
		if (key_parts[options->by[i]].number)
			row_writer_id(writer, row[i].number);
		if (key_parts[options->by[i]].text)
			row_writer_text(writer, text_of(view, row, i));
	}
}

static void write_rows(struct by_view *view)
{
	const struct report *report = view->report;
	struct row_writer writer = report_rows(report);
	for (size_t i = 0; i < report->options->by_count; i++) {
		row_writer_add_columns(&writer, key_parts[report->options->by[i]].number);
		row_writer_add_columns(&writer, key_parts[report->options->by[i]].text);
	}
	report_rows_begin(report, &writer, "by");
	vector_for_each(row, &view->rows.order) {
		for (size_t column = 0; column < report->totals.count; column++) {
			if (report_rows_counts(report, &writer, grouping_cells(&view->rows, *row),
					       report->totals.items, column))
				write_values(view, &writer, *row);
		}
	}
	report_rows_end(&writer);
}

struct error *view_by(struct report *report)
{
	size_t key_size = report->options->by_count * sizeof(struct by_value);
	struct by_view view DEINIT(by_view_deinit) = {
		.report = report,
		.rows = {.rows = {.key_size = key_size,
				  .entry_size = key_size + sizeof(struct vote)},
			 .columns = report->totals.count},
	};
	selection_for_each(group, report->selection)
		TRY(add_group(&view, group));
	TRY(grouping_sort(&view.rows, compare_rows, &view));
	size_t kept = 0;
	vector_for_each(row, &view.rows.order) {
		if (reaches_threshold(report, grouping_cells(&view.rows, *row),
				      report->totals.items))
			view.rows.order.items[kept++] = *row;
	}
	view.rows.order.count = kept;
	if (report->options->format == FORMAT_TEXT)
		return print_rows(&view);
	write_rows(&view);
	return NULL;
}
