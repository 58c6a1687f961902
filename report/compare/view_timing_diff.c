/* --diff for call timings: how each function's calls, median and p99 changed. */
#include <math.h>

#include "lib/base/escape.h"
#include "report/compare/gate.h"
#include "report/compare/timing_gate.h"
#include "report/print/grid.h"
#include "report/print/report_rows.h"

static double measured_percent(const struct timing_change *change)
{
	return 100 * (change->values[NEW] / change->values[OLD] - 1);
}

/* A count that starts from 0 or falls to it has only a stand-in for its `net`. */
static double net_percent(const struct timing_change *change)
{
	return change->values[OLD] > 0 && change->values[NEW] > 0 ? 100 * expm1(change->net)
	       : isnan(change->net)                               ? NAN
								  : measured_percent(change);
}

static struct short_text format_percent(double percent, bool has_sign)
{
	struct short_text result = {"-"};
	if (isfinite(percent))
		snprintf(result.text, sizeof(result.text), has_sign ? "%+.1f%%" : "%.1f%%",
			 round(10 * percent) / 10 + 0.0);
	return result;
}

static struct short_text format_value(const struct timing_diff_row *row,
				      enum timing_measure measure, enum side side)
{
	double value = row->changes[measure].values[side];
	struct short_text result = {"-"};
	if (isnan(value))
		return result;
	uint64_t whole = (uint64_t)fmin(round(value), 0x1p63);
	if (measure != MEASURE_CALLS)
		return format_call_time(whole);
	const char *bound = row->function->sides[side].all.is_exact ? "" : ">=";
	if (value < 100 && fabs(value - (double)whole) >= 0.05)
		snprintf(result.text, sizeof(result.text), "%s%.1f", bound, value);
	else
		snprintf(result.text, sizeof(result.text), "%s%.26s", bound,
			 group_digits(whole).text);
	return result;
}

static double size_of(const struct timing_diff_row *row, bool by_time)
{
	const struct timing *old = &row->function->sides[OLD].all.sum,
			    *new = &row->function->sides[NEW].all.sum;
	return by_time ? (double)old->wall + (double)new->wall
		       : (double)old->calls + (double)new->calls;
}

/* As in --calls, -t is a share of the first row's time, or of its calls if nothing was timed. */
static bool is_shown(const struct diff_report *diff, const struct timing_test *test,
		     const struct timing_diff_row *row, enum timing_measure measure)
{
	const double *values = row->changes[measure].values;
	bool by_time = size_of(test->rows.items, true) > 0;
	return !(isnan(values[OLD]) && isnan(values[NEW])) &&
	       size_of(row, by_time) >=
		       diff->options->threshold / 100 * size_of(test->rows.items, by_time);
}

static void print_heading(const struct diff_report *diff, const struct timing_test *test)
{
	FILE *out = diff->out;
	for (enum side side = OLD; side < SIDES; side++) {
		const struct text *title = &diff->comparison.sides[side].title;
		fputs(side == OLD ? "Old: " : "New: ", out);
		put_visible(out, title->length ? title->data : "{ }");
		fprintf(out, ", call timings of %zu run%s\n", test->runs[side],
			plural(test->runs[side]));
	}
	bool is_repeated = test->runs[OLD] >= FEWEST_REPEATS && test->runs[NEW] >= FEWEST_REPEATS;
	bool is_controlled = is_repeated && test->alternates;
	if (test->has_steady)
		fprintf(out,
			"The steady functions changed by %s, which is taken for the machine's speed and left out of net.\n",
			format_percent(100 * expm1(test->speed), true).text);
	else if (test->drift == 0)
		fputs("The machine's speed is taken to be the same (--drift=0).\n", out);
	else if (!is_controlled || diff->comparison.options.limits.drift >= 0)
		fprintf(out,
			"No functions are steady, so the machine's speed is unknown, and assumed to be within %g%%.\n",
			test->drift);
	fprintf(out, "* marks a net change that is beyond %s.\n",
		is_repeated ? "the spread between runs; calls are per run" : "noise");
	if (!is_controlled && test->drift > 0)
		fputs("To test a p99 or a time in the kernel, record three runs or more of each side, in turn.\n",
		      out);
}

static void add_line(struct grid *grid, const struct timing_diff_row *row,
		     enum timing_measure measure)
{
	const struct timing_change *change = &row->changes[measure];
	grid_add(grid, format_value(row, measure, OLD).text);
	grid_add(grid, format_value(row, measure, NEW).text);
	bool has_old = change->values[OLD] > 0, has_new = change->values[NEW] > 0;
	grid_add(grid, measure == MEASURE_CALLS && has_old != has_new
			       ? (has_new ? "new" : "gone")
			       : format_percent(measured_percent(change), true).text);
	grid_add(grid, format_percent(net_percent(change), true).text);
	grid_add(grid, format_percent(100 * change->noise, false).text);
	grid_add(grid, change->is_marked ? "*" : "");
	grid_add(grid, timing_measure_names[measure]);
	grid_add(grid, row->function->image);
	grid_add(grid, row->function->name);
}

static struct error *print_rows(const struct diff_report *diff, const struct timing_test *test)
{
	static const char *const numbers[] = {"old", "new", "change", "net", "noise"};
	static const char *const texts[] = {"", "measure", "image", "function"};
	struct grid grid DEINIT(grid_deinit) = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		grid_add_number_column(&grid, numbers[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		grid_add_text_column(&grid, texts[i]);
	vector_for_each(row, &test->rows) {
		for (enum timing_measure measure = 0; measure < TIMING_MEASURES; measure++) {
			if (is_shown(diff, test, row, measure))
				add_line(&grid, row, measure);
		}
	}
	TRY(grid_measure(&grid));
	if (!diff->options->no_header) {
		TRY(comparison_print_scope(&diff->comparison, diff->out));
		print_heading(diff, test);
	}
	for (size_t line = diff->options->no_header; line < grid.cells.count / grid.columns; line++)
		grid_print_row(&grid, line, diff->out);
	return NULL;
}

static void write_row(struct row_writer *writer, const struct timing_diff_row *row,
		      enum timing_measure measure)
{
	const struct timing_change *change = &row->changes[measure];
	const struct timed_side *sides = row->function->sides;
	row_writer_text(writer, "row");
	row_writer_text(writer, row->function->name);
	row_writer_text(writer, row->function->image);
	row_writer_text(writer, timing_measure_names[measure]);
	for (enum side side = OLD; side < SIDES; side++) {
		double value = change->values[side];
		row_writer_decimal(writer, value, fabs(value - round(value)) < 0.005 ? 0 : 2);
	}
	row_writer_decimal(writer, measured_percent(change), 4);
	row_writer_decimal(writer, net_percent(change), 4);
	row_writer_decimal(writer, 100 * change->noise, 4);
	row_writer_flag(writer, change->is_marked);
	row_writer_flag(writer, sides[OLD].all.is_exact && sides[NEW].all.is_exact);
	row_writer_number(writer, sides[OLD].runs.count);
	row_writer_number(writer, sides[NEW].runs.count);
}

static void write_rows(const struct diff_report *diff, const struct timing_test *test)
{
	struct row_writer writer = plain_rows(diff->options, diff->out);
	row_writer_add_columns(&writer, "kind", "function", "image", "measure", "old", "new",
			       "change_percent", "net_percent", "noise_percent", "significant",
			       "exact", "old_runs", "new_runs");
	if (writer.format == FORMAT_JSON)
		comparison_begin_json(&diff->comparison, "calls-diff", writer.out);
	else if (!writer.no_titles)
		comparison_describe(&diff->comparison, NULL);
	row_writer_begin(&writer);
	if (test->has_steady) {
		row_writer_text(&writer, "steady");
		while (strcmp(writer.titles[writer.column], "change_percent") != 0)
			row_writer_text(&writer, NULL);
		row_writer_decimal(&writer, 100 * expm1(test->speed), 4);
		row_writer_end_row(&writer);
	}
	vector_for_each(row, &test->rows) {
		for (enum timing_measure measure = 0; measure < TIMING_MEASURES; measure++) {
			if (is_shown(diff, test, row, measure))
				write_row(&writer, row, measure);
		}
	}
	report_rows_end(&writer);
}

static struct error *warn(struct timing_match *match)
{
	for (enum side side = OLD; side < SIDES; side++) {
		struct text warnings DEINIT(text_deinit) = {0};
		list_call_warnings(&match->views[side], &warnings);
		warn_of_labels(&match->views[side]);
		remarks_for_each(line, &warnings)
			cli_say("%s (%s)", line, side == OLD ? "old" : "new");
		TRY(text_check(&warnings));
	}
	return NULL;
}

static bool has_chosen(const struct timing_match *match)
{
	for (size_t i = 0; i < match->functions.count; i++) {
		if (((const struct timed_function *)table_at(&match->functions, i))->is_chosen)
			return true;
	}
	return false;
}

struct error *view_timing_diff(struct diff_report *diff, const struct query *query)
{
	struct timing_match match DEINIT(timing_match_deinit) = {0};
	struct timing_test test DEINIT(timing_test_deinit) = {0};
	TRY(timing_match_make(&match, &diff->comparison));
	if (!has_chosen(&match))
		return error_new("no calls match the specification, or -i and -e; " OPREPORT
				 " --calls with neither shows what there is");
	TRY(timing_test_make(&test, &match, &diff->comparison.options));
	TRY(warn(&match));
	if (diff->request->fail_above < 0)
		gate_check_conditions(&diff->comparison, NULL);
	TRY(query_open_output(query, &diff->out));
	struct error *error = NULL;
	if (diff->options->format == FORMAT_TEXT)
		error = print_rows(diff, &test);
	else
		write_rows(diff, &test);
	TRY(error_first(error, cli_close_output(diff->out, query->output_file)));
	return diff->request->fail_above < 0 ? NULL : timing_gate_judge(diff, &test);
}
