/* opreport --calls, as CSV or JSON. */
#include "report/common/labels.h"
#include "report/common/scope.h"
#include "report/print/report_rows.h"
#include "report/timings/calls.h"

struct sheet calls_sheet(const struct calls_view *view, const char *name)
{
	const struct view_options *options = view->report.options;
	if (options->format == FORMAT_JSON) {
		struct text scope DEINIT(text_deinit) = {0};
		scope_describe(view->report.profile, view->selected, RUNS_OF_CALLS, &scope);
		fprintf(view->report.out, "{\"view\": \"%s\",\n\"scope\": ", name);
		put_json_lines(view->report.out, &scope);
		fputs(",\n\"rows\": ", view->report.out);
	}
	return (struct sheet){.out = view->report.out,
			      .format = options->format,
			      .no_titles = options->no_header};
}

/* The columns that say what a row is about come first. */
static void add_name_columns(const struct calls_view *view, struct sheet *sheet)
{
	static const char *const columns[][4] = {
		[CALLS_BY_FUNCTION] = {"function", "image"},
		[CALLS_BY_SITE] = {"function", "caller", "site"},
		[CALLS_BY_STACK] = {"function", "stack"},
		[CALLS_BY_LINE] = {"function", "file", "line"},
	};
	sheet_add_column_list(sheet, columns[view->detail]);
}

/* From the outermost caller, with semicolons between, as in folded stacks. */
static struct error *write_stack(struct report *report, struct sheet *sheet, row_id stack)
{
	string_list names CLEANUP_VECTOR = {0};
	struct text text DEINIT(text_deinit) = {0};
	for (const struct stack *all = report->profile->stacks.items; stack;
	     stack = all[stack].parent) {
		const char *name = caller_label(report, all[stack].frame);
		TRY_ALLOC(name);
		TRY(vector_push(&names, name));
	}
	while (names.count)
		text_add_item(&text, ";", names.items[--names.count]);
	sheet_text(sheet, text.data);
	return text_check(&text);
}

static struct error *write_names(struct calls_view *view, struct sheet *sheet,
				 const struct timing_row *row)
{
	struct report *report = &view->report;
	const struct probe *probe = timing_row_probe(view, row);
	sheet_text(sheet, probe_name_label(report, probe));
	switch (view->detail) {
	case CALLS_BY_SITE:
		sheet_text(sheet, caller_label(report, row->key.place));
		sheet_text(sheet, site_label(report, row));
		return NULL;
	case CALLS_BY_STACK:
		return write_stack(report, sheet, row->key.place);
	case CALLS_BY_LINE:
		sheet_text(sheet, report->options->long_names ? probe->file
							      : base_name(or_empty(probe->file)));
		sheet_number(sheet, (uint64_t)probe->line);
		return NULL;
	default:
		sheet_text(sheet, probe_image_label(report, probe));
		return NULL;
	}
}

static void add_key_columns(const struct calls_view *view, struct sheet *sheet)
{
	struct key_cells keys = timing_row_keys(view, &(struct timing_row){0});
	for (size_t i = 0; i < keys.count; i++)
		sheet_add_columns(sheet, keys.items[i].title);
}

static void write_keys(const struct calls_view *view, struct sheet *sheet,
		       const struct timing_row *row)
{
	struct key_cells keys = timing_row_keys(view, row);
	for (size_t i = 0; i < keys.count; i++) {
		if (keys.items[i].is_number)
			sheet_id(sheet, keys.items[i].number);
		else
			sheet_text(sheet, keys.items[i].text);
	}
}

static void write_numbers(const struct calls_view *view, struct sheet *sheet,
			  const struct timing_row *row)
{
	uint64_t times[CALL_TIMES];
	timing_row_times(view, row, times);
	const struct probe *probe = timing_row_probe(view, row);
	sheet_number(sheet, row->sum.calls);
	for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
		sheet_number_or_empty(sheet, row->sum.timed, times[i]);
	sheet_number(sheet, row->sum.timed);
	sheet_number_or_empty(sheet, probe->kind == PROBE_SYSCALL && !probe->untimed,
			      row->sum.errors);
	sheet_flag(sheet, row->is_exact && !row->sum.jumps);
	sheet_number(sheet, row->sum.jumps);
	sheet_number_or_empty(sheet, probe->cost, probe->cost);
}

struct error *write_calls(struct calls_view *view)
{
	static const char *const names[] = {"calls", "callers", "stacks", "lines"};
	struct sheet sheet = calls_sheet(view, names[view->detail]);
	add_name_columns(view, &sheet);
	sheet_add_columns(&sheet, view->detail == CALLS_BY_LINE ? "hits" : "calls", "wall_ns",
			  "self_ns", "cpu_ns", "min_ns", "p50_ns", "p99_ns", "max_ns", "timed",
			  "errors", "exact", "cut_short", "probe_cost_ns");
	sheet_add_columns(&sheet, view->detail == CALLS_BY_FUNCTION ? "source" : "image");
	add_key_columns(view, &sheet);
	vector_for_each(event, &view->rows.events) {
		const char *calls = pool_format(&view->report.strings, "%s_calls", *event);
		TRY_ALLOC(calls);
		sheet_add_columns(&sheet, *event, calls);
	}
	sheet_begin(&sheet);
	vector_for_each(row, &view->rows.sorted) {
		const struct probe *probe = timing_row_probe(view, *row);
		if (timing_row_is_hidden(view, *row))
			continue;
		TRY(write_names(view, &sheet, *row));
		write_numbers(view, &sheet, *row);
		sheet_text(&sheet, view->detail != CALLS_BY_FUNCTION
					   ? probe_image_label(&view->report, probe)
				   : probe->file ? source_label(&view->report, probe)
						 : NULL);
		write_keys(view, &sheet, *row);
		vector_for_each(event, &view->rows.events) {
			const struct counter *counter = timing_row_counter(*row, *event);
			sheet_number_or_empty(&sheet, counter, counter ? counter->total : 0);
			sheet_number(&sheet, counter ? counter->calls : 0);
		}
	}
	report_sheet_end(&sheet);
	return NULL;
}

struct error *write_histograms(struct calls_view *view)
{
	struct sheet sheet = calls_sheet(view, "histogram");
	add_name_columns(view, &sheet);
	sheet_add_columns(&sheet, "from_ns", "to_ns", "calls");
	add_key_columns(view, &sheet);
	sheet_begin(&sheet);
	vector_for_each(row, &view->rows.sorted) {
		for (size_t i = 0; !timing_row_is_hidden(view, *row) && i < (*row)->buckets.count;
		     i++) {
			const struct bucket *bucket = &(*row)->buckets.items[i];
			TRY(write_names(view, &sheet, *row));
			sheet_number(&sheet, bucket->least);
			sheet_number(&sheet, bucket_end(bucket->least));
			sheet_number(&sheet, bucket->count);
			write_keys(view, &sheet, *row);
		}
	}
	report_sheet_end(&sheet);
	return NULL;
}
