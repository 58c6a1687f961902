/* opreport --calls, as text. */
#include "lib/base/escape.h"
#include "report/common/labels.h"
#include "report/print/grid.h"
#include "report/timings/calls.h"

/* More functions than this that were never called are only counted. */
enum {
	MAX_UNCALLED = 10
};

struct namesake {
	struct namesake_key {
		const char *name, *image;
	} key;
	const struct probe *last;
};

struct calls_table {
	struct calls_view *view;
	struct grid grid;
	VECTOR(const struct timing_row *) shown;
	size_t uncalled;
	bool has_times, has_errors, has_functions, has_intervals, has_twins;
};

static void calls_table_deinit(struct calls_table *table)
{
	grid_deinit(&table->grid);
	vector_free(&table->shown);
}

static struct error *choose_rows(struct calls_table *table)
{
	struct calls_view *view = table->view;
	struct table names DEINIT(table_deinit) = TABLE_OF(struct namesake);
	vector_for_each(row, &view->rows.sorted)
		table->uncalled += !(*row)->sum.calls && view->detail != CALLS_BY_LINE;
	table->uncalled = table->uncalled > MAX_UNCALLED ? table->uncalled : 0;
	vector_for_each(each, &view->rows.sorted) {
		const struct timing_row *row = *each;
		const struct probe *probe = timing_row_probe(view, row);
		if (timing_row_is_hidden(view, row) || (table->uncalled && !row->sum.calls))
			continue;
		TRY(vector_push(&table->shown, row));
		table->has_times |= row->sum.timed != 0;
		table->has_errors |= probe->kind == PROBE_SYSCALL && !probe->untimed;
		table->has_functions |= probe->kind == PROBE_FUNCTION;
		table->has_intervals |= probe->kind == PROBE_INTERVAL;
		struct namesake *same = table_upsert(
			&names, &(struct namesake_key){probe->name, probe->image}, NULL);
		TRY_ALLOC(same);
		table->has_twins |=
			same->last && same->last != probe && probe->kind == PROBE_FUNCTION;
		same->last = probe;
	}
	return NULL;
}

static void add_titles(struct calls_table *table)
{
	const struct calls_view *view = table->view;
	struct grid *grid = &table->grid;
	static const char *const times[] = {"wall", "self", "CPU", "min", "median", "p99", "max"};
	grid_add_number_column(grid, view->detail == CALLS_BY_LINE ? "hits" : "calls");
	if (table->has_errors)
		grid_add_number_column(grid, "errors");
	for (size_t i = 0; table->has_times && i < ARRAY_LENGTH(times); i++)
		grid_add_number_column(grid, times[i]);
	vector_for_each(event, &view->rows.events)
		grid_add_number_column(
			grid, counter_is_sum(*event)
				      ? *event
				      : path_format("%s/%s", *event,
						    view->detail == CALLS_BY_LINE ? "hit" : "call")
						.text);
	struct key_cells keys = timing_row_keys(view, &(struct timing_row){0});
	for (size_t i = 0; i < keys.count; i++)
		grid_add_text_column(grid, keys.items[i].title);
	if (table->has_functions)
		grid_add_text_column(grid, "image");
	grid_add_text_column(grid, table->has_functions || view->detail == CALLS_BY_LINE ||
						   !table->shown.count
					   ? "function"
				   : table->has_intervals ? "interval"
							  : "system call");
	if (view->detail == CALLS_BY_SITE)
		grid_add_text_column(grid, "caller");
	if (view->detail == CALLS_BY_SITE || view->detail == CALLS_BY_LINE)
		grid_add_text_column(grid, view->detail == CALLS_BY_SITE ? "site" : "line");
}

/* An event's mean, or a sum's total. */
static struct short_text format_counter(const struct counter *counter)
{
	struct short_text mean = {"-"};
	if (!counter || !counter->calls)
		return mean;
	if (counter_is_sum(counter->event)) {
		bool is_negative = (int64_t)counter->total < 0;
		snprintf(mean.text, sizeof(mean.text), "%s%.40s", is_negative ? "-" : "",
			 group_digits(is_negative ? -counter->total : counter->total).text);
		return mean;
	}
	if (counter->total / counter->calls >= 100)
		return group_digits(counter->total / counter->calls);
	snprintf(mean.text, sizeof(mean.text), "%.1f",
		 (double)counter->total / (double)counter->calls);
	return mean;
}

static void add_numbers(struct calls_table *table, const struct timing_row *row)
{
	const struct calls_view *view = table->view;
	struct grid *grid = &table->grid;
	grid_add(grid,
		 path_format("%s%s", row->is_exact ? "" : ">=", group_digits(row->sum.calls).text)
			 .text);
	if (table->has_errors)
		grid_add(grid, row->sum.errors ? group_digits(row->sum.errors).text : "");
	uint64_t times[CALL_TIMES];
	timing_row_times(view, row, times);
	for (size_t i = 0; table->has_times && i < ARRAY_LENGTH(times); i++) {
		bool is_blurred = i >= TOTAL_TIMES && times[i] < timing_row_probe(view, row)->cost;
		const char *mark = row->sum.jumps ? ">=" : is_blurred ? "~" : "";
		struct path time = path_format("%s%s", mark, format_call_time(times[i]).text);
		grid_add(grid, timing_row_has_time(view, row, i) ? time.text : "-");
	}
	vector_for_each(event, &view->rows.events)
		grid_add(grid, format_counter(timing_row_counter(row, *event)).text);
}

static void add_keys(struct calls_table *table, const struct timing_row *row)
{
	struct key_cells keys = timing_row_keys(table->view, row);
	for (const struct key_cell *key = keys.items; key < keys.items + keys.count; key++)
		grid_add(&table->grid, key->is_number ? path_format("%d", key->number).text
						      : or_empty(key->text));
}

static void add_names(struct calls_table *table, const struct timing_row *row)
{
	struct calls_view *view = table->view;
	struct report *report = &view->report;
	struct grid *grid = &table->grid;
	const struct probe *probe = timing_row_probe(view, row);
	if (table->has_functions)
		grid_add(grid, probe_image_label(report, probe));
	const char *name = probe_name_label(report, probe), *source = source_label(report, probe);
	if (name && source && table->has_twins && probe->file)
		name = pool_format(&report->strings, "%s (%s)", name, source);
	grid_add(grid, name);
	if (view->detail == CALLS_BY_SITE) {
		grid_add(grid, caller_label(report, row->key.position));
		grid_add(grid, site_label(report, row));
	} else if (view->detail == CALLS_BY_LINE) {
		grid_add(grid, source);
	}
}

struct error *print_callers(struct report *report, row_id stack, int indent)
{
	const struct profile *profile = report->profile;
	while ((stack = profile->stacks.items[stack].parent)) {
		row_id id = profile->stacks.items[stack].frame;
		const struct frame *frame = &profile->frames.items[id];
		const char *name = caller_label(report, id),
			   *position = frame->file ? line_label(report, frame->file, frame->line)
						   : image_label(report, frame->image);
		TRY_ALLOC(name && position);
		fprintf(report->out, "%*s", indent, "");
		put_visible(report->out, name);
		fputs("  ", report->out);
		put_visible(report->out, position);
		fputc('\n', report->out);
	}
	return NULL;
}

struct error *print_calls(struct calls_view *view)
{
	struct calls_table table DEINIT(calls_table_deinit) = {.view = view};
	FILE *out = view->report.out;
	TRY(choose_rows(&table));
	add_titles(&table);
	vector_for_each(row, &table.shown) {
		add_numbers(&table, *row);
		add_keys(&table, *row);
		add_names(&table, *row);
	}
	TRY(grid_measure(&table.grid));
	if (!view->report.options->no_header)
		grid_print_row(&table.grid, 0, out);
	for (size_t i = 0; i < table.shown.count; i++) {
		grid_print_row(&table.grid, i + 1, out);
		if (view->detail == CALLS_BY_STACK)
			TRY(print_callers(&view->report, table.shown.items[i]->key.position,
					  CALLERS_INDENT));
		if (view->request->with_histogram)
			TRY(print_histogram(table.shown.items[i], out));
	}
	if (table.uncalled && !view->report.options->no_header)
		fprintf(out, "(%s probed functions were never called; --format=csv lists them)\n",
			group_digits(table.uncalled).text);
	return NULL;
}
