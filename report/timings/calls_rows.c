/* opreport --calls, as CSV or JSON. */
#include "report/common/scope.h"
#include "report/print/report_rows.h"
#include "report/timings/calls.h"

struct row_writer calls_rows(const struct calls_view *view, const char *name)
{
	const struct view_options *options = view->report.options;
	if (options->format == FORMAT_JSON) {
		struct text scope DEINIT(text_deinit) = {0};
		scope_describe(view->report.profile, view->selected, RUNS_OF_CALLS, &scope);
		fprintf(view->report.out, "{\"view\": \"%s\",\n\"scope\": ", name);
		put_json_lines(view->report.out, &scope);
		fputs(",\n\"rows\": ", view->report.out);
	}
	return plain_rows(options, view->report.out);
}

/* The columns that say what a row is about come first. */
static void add_name_columns(const struct calls_view *view, struct row_writer *writer)
{
	static const char *const columns[][4] = {
		[CALLS_BY_FUNCTION] = {"function", "image"},
		[CALLS_BY_SITE] = {"function", "caller", "site"},
		[CALLS_BY_STACK] = {"function", "stack"},
		[CALLS_BY_LINE] = {"function", "file", "line"},
	};
	row_writer_add_column_list(writer, columns[view->detail]);
}

/* From the outermost caller, with semicolons between, as in folded stacks. */
struct error *write_call_stack(struct report *report, struct row_writer *writer, row_id stack)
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
	row_writer_text(writer, text.data);
	return text_check(&text);
}

static struct error *write_names(struct calls_view *view, struct row_writer *writer,
				 const struct timing_row *row)
{
	struct report *report = &view->report;
	const struct probe *probe = timing_row_probe(view, row);
	row_writer_text(writer, probe_name_label(report, probe));
	switch (view->detail) {
	case CALLS_BY_SITE:
		row_writer_text(writer, caller_label(report, row->key.position));
		row_writer_text(writer, site_label(report, row));
		return NULL;
	case CALLS_BY_STACK:
		return write_call_stack(report, writer, row->key.position);
	case CALLS_BY_LINE:
		row_writer_text(writer, report->options->long_names
						? probe->file
						: base_name(or_empty(probe->file)));
		row_writer_number(writer, (uint64_t)probe->line);
		return NULL;
	default:
		row_writer_text(writer, probe_image_label(report, probe));
		return NULL;
	}
}

static void add_key_columns(const struct calls_view *view, struct row_writer *writer)
{
	struct key_cells keys = timing_row_keys(view, &(struct timing_row){0});
	for (size_t i = 0; i < keys.count; i++)
		row_writer_add_columns(writer, keys.items[i].title);
}

static void write_keys(const struct calls_view *view, struct row_writer *writer,
		       const struct timing_row *row)
{
	struct key_cells keys = timing_row_keys(view, row);
	for (size_t i = 0; i < keys.count; i++) {
		if (keys.items[i].is_number)
			row_writer_id(writer, keys.items[i].number);
		else
			row_writer_text(writer, keys.items[i].text);
	}
}

static void write_numbers(const struct calls_view *view, struct row_writer *writer,
			  const struct timing_row *row)
{
	uint64_t times[CALL_TIMES];
	timing_row_times(view, row, times);
	const struct probe *probe = timing_row_probe(view, row);
	row_writer_number(writer, row->sum.calls);
	for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
		row_writer_number_or_empty(writer, timing_row_has_time(view, row, i), times[i]);
	row_writer_number(writer, row->sum.timed);
	row_writer_number_or_empty(writer, probe->kind == PROBE_SYSCALL && !probe->untimed,
				   row->sum.errors);
	row_writer_flag(writer, row->is_exact && !row->sum.jumps);
	row_writer_number(writer, row->sum.jumps);
	row_writer_number_or_empty(writer, probe->cost, probe->cost);
}

struct error *write_calls(struct calls_view *view)
{
	static const char *const names[] = {"calls", "callers", "stacks", "lines"};
	struct row_writer writer = calls_rows(view, names[view->detail]);
	add_name_columns(view, &writer);
	row_writer_add_columns(&writer, view->detail == CALLS_BY_LINE ? "hits" : "calls", "wall_ns",
			       "self_ns", "cpu_ns", "min_ns", "p50_ns", "p99_ns", "max_ns", "timed",
			       "errors", "exact", "cut_short", "probe_cost_ns");
	row_writer_add_columns(&writer, view->detail == CALLS_BY_FUNCTION ? "source" : "image");
	add_key_columns(view, &writer);
	vector_for_each(event, &view->rows.events) {
		const char *calls = pool_format(&view->report.strings, "%s_calls", *event);
		TRY_ALLOC(calls);
		row_writer_add_columns(&writer, *event, calls);
	}
	row_writer_begin(&writer);
	vector_for_each(row, &view->rows.sorted) {
		const struct probe *probe = timing_row_probe(view, *row);
		if (timing_row_is_hidden(view, *row))
			continue;
		TRY(write_names(view, &writer, *row));
		write_numbers(view, &writer, *row);
		row_writer_text(&writer, view->detail != CALLS_BY_FUNCTION
						 ? probe_image_label(&view->report, probe)
					 : probe->file ? source_label(&view->report, probe)
						       : NULL);
		write_keys(view, &writer, *row);
		vector_for_each(event, &view->rows.events) {
			const struct counter *counter = timing_row_counter(*row, *event);
			if (counter && counter_is_sum(*event))
				row_writer_signed(&writer, (int64_t)counter->total);
			else
				row_writer_number_or_empty(&writer, counter,
							   counter ? counter->total : 0);
			row_writer_number(&writer, counter ? counter->calls : 0);
		}
	}
	report_rows_end(&writer);
	return NULL;
}

struct error *write_histograms(struct calls_view *view)
{
	struct row_writer writer = calls_rows(view, "histogram");
	add_name_columns(view, &writer);
	row_writer_add_columns(&writer, "from_ns", "to_ns", "calls");
	add_key_columns(view, &writer);
	row_writer_begin(&writer);
	vector_for_each(row, &view->rows.sorted) {
		for (size_t i = 0; !timing_row_is_hidden(view, *row) && i < (*row)->buckets.count;
		     i++) {
			const struct bucket *bucket = &(*row)->buckets.items[i];
			TRY(write_names(view, &writer, *row));
			row_writer_number(&writer, bucket->least);
			row_writer_number(&writer, bucket_end(bucket->least));
			row_writer_number(&writer, bucket->count);
			write_keys(view, &writer, *row);
		}
	}
	report_rows_end(&writer);
	return NULL;
}
