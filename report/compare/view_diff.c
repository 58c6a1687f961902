/* --diff: how each function, module or stack changed, and whether by more than chance. */
#include "report/compare/view_diff.h"

#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "report/compare/gate.h"
#include "report/print/report_rows.h"
#include "report/print/symbol_columns.h"

enum {
	WEIGHT_WIDTH = 10,
	PERCENT_WIDTH = 7,
	NAME_WIDTH = 25,
	MAX_NAMED_FAILURES = 3
};

struct diff_view {
	struct diff_report *diff;
	VECTOR(struct diff_rows) events;
};

static void diff_view_deinit(struct diff_view *view)
{
	vector_for_each(rows, &view->events)
		diff_rows_deinit(rows);
	vector_free(&view->events);
}

static double growth(const struct change *change)
{
	return change->sides[NEW].weight - change->sides[OLD].weight;
}

static struct short_text format_change(const struct change *change)
{
	struct short_text result = {"new"};
	if (!change->sides[NEW].samples)
		return change->sides[OLD].samples ? (struct short_text){"gone"}
						  : (struct short_text){"-"};
	if (isfinite(change_percent(change)))
		snprintf(result.text, sizeof(result.text), "%+.1f%%",
			 round(10 * change_percent(change)) / 10 + 0.0);
	return result;
}

static struct short_text format_error(const struct noise_test *test, const struct change *change)
{
	struct short_text result = {"-"};
	if (isfinite(noise_percent(test, change)))
		snprintf(result.text, sizeof(result.text), "%.1f%%", noise_percent(test, change));
	return result;
}

/* Times are in milliseconds. Counts are whole, or in millions if they would not fit a column. */
struct unit {
	const char *name;
	double size;
	int decimals;
};

static struct unit unit_of(const struct compared_event *event, const struct change *whole)
{
	if (event->is_time)
		return (struct unit){" ms", (double)MILLISECOND, 1};
	if (fmax(whole->sides[OLD].weight, whole->sides[NEW].weight) >= 1e9)
		return (struct unit){" (M)", 1e6, 1};
	return (struct unit){"", 1, 0};
}

static void print_change(FILE *out, struct unit unit, const struct noise_test *test,
			 const struct change *change)
{
	struct change net = noise_net_change(test, change);
	fprintf(out, "%*.*f %*.*f %+*.*f", WEIGHT_WIDTH, unit.decimals,
		change->sides[OLD].weight / unit.size, WEIGHT_WIDTH, unit.decimals,
		change->sides[NEW].weight / unit.size, WEIGHT_WIDTH, unit.decimals,
		growth(change) / unit.size);
	fprintf(out, " %*s %*s %*s %c", PERCENT_WIDTH, format_change(change).text, PERCENT_WIDTH,
		format_change(&net).text, PERCENT_WIDTH, format_error(test, change).text,
		noise_is_exceeded(test, change) ? '*' : ' ');
}

/* As in -l, a function's image and application are shown only if they could be others. */
static unsigned shown_keys(const struct diff_request *request, const struct diff_rows *rows)
{
	if (request->keys != BY_FUNCTION)
		return request->keys;
	unsigned keys = BY_SYMBOL;
	vector_for_each(row, &rows->rows) {
		const struct function_key *key = &row->function->key;
		keys |= (key->image != key->app ? BY_IMAGE : 0) |
			(key->app != rows->rows.items[0].function->key.app ? BY_APP : 0);
	}
	return keys;
}

static void print_names(FILE *out, unsigned keys, const struct diff_function *names)
{
	struct line line = {out, 1};
	if (keys & DIFF_TAG_KEYS)
		line_cell(&line, names->tag, NAME_WIDTH);
	if (keys & BY_MODULE)
		line_cell(&line, names->module, NAME_WIDTH);
	if (keys & BY_IMAGE)
		line_cell(&line, names->image, NAME_WIDTH);
	if (keys & BY_APP)
		line_cell(&line, names->app ? names->app : "-", NAME_WIDTH);
	if (keys & BY_SYMBOL)
		line_cell(&line, names->name, 0);
	line_end(&line);
}

static void print_tree_name(FILE *out, size_t depth, const char *name)
{
	struct line line = {out, 1 + 2 * depth};
	line_cell(&line, name, 0);
	line_end(&line);
}

static void print_heading(const struct diff_report *diff, const struct compared_event *event,
			  const struct noise_test *test)
{
	FILE *out = diff->out;
	for (enum side side = OLD; side < SIDES; side++) {
		uint64_t samples = test->whole.sides[side].samples;
		fputs(side == OLD ? "Old: " : "New: ", out);
		const struct text *title = &diff->comparison.sides[side].title;
		put_visible(out, title->length ? title->data : "{ }");
		fprintf(out, ", %s sample%s of ", group_digits(samples).text, plural(samples));
		put_visible(out, event->name);
		fputs(side == NEW && diff->comparison.options.normalize
			      ? ", scaled to the old total\n"
			      : "\n",
		      out);
	}
	if (test->has_steady)
		fprintf(out,
			"The steady functions changed by %s, which is taken for the machine's speed and left out of net.\n",
			format_change(&test->steady).text);
	else if (test->drift == 1)
		fputs("The machine's speed is taken to be the same (--drift=0).\n", out);
	else
		fprintf(out,
			"%s, so the machine's speed is unknown, and assumed to be within %g%%.\n",
			test->has_waits         ? "The profiles have waits"
			: test->is_one_function ? "One function has most of the samples"
						: "No functions are steady",
			100 * (test->drift - 1));
	fputs("* marks a net change that is beyond sampling noise", out);
	if (test->scatter > 0)
		fprintf(out, " and the scatter between functions (%.1f%%)",
			100 * sqrt(test->scatter));
	fputs(".\n", out);
}

static void print_titles(const struct diff_report *diff, struct unit unit, unsigned keys)
{
	static const struct diff_function titles = {.tag = "labels",
						    .app = "app name",
						    .image = "image name",
						    .module = "module",
						    .name = "symbol name"};
	static const char *const weights[] = {"old", "new", "change"};
	for (size_t i = 0; i < ARRAY_LENGTH(weights); i++)
		fprintf(diff->out, "%*s%s ", WEIGHT_WIDTH - (int)strlen(unit.name), weights[i],
			unit.name);
	fprintf(diff->out, "%*s %*s %*s  ", PERCENT_WIDTH, "change", PERCENT_WIDTH, "net",
		PERCENT_WIDTH, "noise");
	if (diff->request->as_tree)
		print_tree_name(diff->out, 0, "application and its calls");
	else
		print_names(diff->out, keys, &titles);
}

static void print_event(const struct diff_report *diff, const struct compared_event *event,
			const struct diff_rows *rows)
{
	const struct diff_request *request = diff->request;
	FILE *out = diff->out;
	struct unit unit = unit_of(event, &rows->test.whole);
	unsigned keys = shown_keys(request, rows);
	if (!diff->options->no_header) {
		print_heading(diff, event, &rows->test);
		print_titles(diff, unit, keys);
		print_change(out, unit, &rows->test, &rows->test.whole);
		print_tree_name(out, 0, "[total]");
	}
	vector_for_each(row, &rows->rows) {
		print_change(out, unit, &rows->test, &row->change);
		if (request->as_tree)
			print_tree_name(out, call_node_at(&diff->tree.calls, row->node)->depth,
					diff_row_name(request, row->function));
		else
			print_names(out, keys, row->function);
	}
}

static void write_change(struct row_writer *writer, const char *event, const char *kind,
			 const struct noise_test *test, const struct change *change)
{
	row_writer_text(writer, event);
	row_writer_text(writer, kind);
	for (enum side side = OLD; side < SIDES; side++) {
		row_writer_number(writer, change->sides[side].samples);
		row_writer_decimal(writer, change->sides[side].weight, 0);
	}
	row_writer_decimal(writer, growth(change), 0);
	row_writer_decimal(writer, change_percent(change), 4);
	struct change net = noise_net_change(test, change);
	row_writer_decimal(writer, change_percent(&net), 4);
	row_writer_decimal(writer, noise_percent(test, change), 4);
	row_writer_flag(writer, noise_is_exceeded(test, change));
}

static void write_summary(struct row_writer *writer, const char *event, const char *kind,
			  const struct noise_test *test, const struct change *change)
{
	write_change(writer, event, kind, test, change);
	row_writer_end_row(writer);
}

static void write_event(const struct diff_report *diff, struct row_writer *writer,
			const char *event, const struct diff_rows *rows)
{
	unsigned keys = diff->request->keys;
	write_summary(writer, event, "total", &rows->test, &rows->test.whole);
	write_summary(writer, event, "steady", &rows->test, &rows->test.steady);
	vector_for_each(row, &rows->rows) {
		write_change(writer, event, "row", &rows->test, &row->change);
		row_writer_text(writer, keys & BY_APP ? row->function->app : NULL);
		row_writer_text(writer, keys & BY_IMAGE ? row->function->image : NULL);
		row_writer_text(writer, keys & BY_MODULE ? row->function->module : NULL);
		row_writer_text(writer, keys & BY_SYMBOL ? row->function->name : NULL);
		if (keys & DIFF_TAG_KEYS)
			row_writer_text(writer, row->function->tag);
		if (!diff->request->as_tree)
			continue;
		const struct call_node *node = call_node_at(&diff->tree.calls, row->node);
		row_writer_number(writer, row->node);
		row_writer_number_or_empty(writer, node->depth, node->key.parent);
		row_writer_number(writer, node->depth);
	}
}

static void write_events(const struct diff_view *view)
{
	const struct diff_report *diff = view->diff;
	struct row_writer writer = plain_rows(diff->options, diff->out);
	row_writer_add_columns(&writer, "event", "kind", "old_samples", "old_weight", "new_samples",
			       "new_weight", "change", "change_percent", "net_percent",
			       "noise_percent", "significant", SYMBOL_COLUMNS);
	if (diff->request->keys & DIFF_TAG_KEYS)
		row_writer_add_columns(&writer, "labels");
	if (diff->request->as_tree)
		row_writer_add_columns(&writer, "node", "parent", "depth");
	if (writer.format == FORMAT_JSON)
		comparison_begin_json(&diff->comparison, "diff", writer.out);
	row_writer_begin(&writer);
	for (size_t i = 0; i < view->events.count; i++)
		write_event(diff, &writer, diff->comparison.events.items[i].name,
			    &view->events.items[i]);
	report_rows_end(&writer);
}

static bool grew_too_much(const struct diff_request *request, const struct noise_test *test,
			  const struct change *change)
{
	struct change net = noise_net_change(test, change);
	return noise_is_exceeded(test, change) && change_percent(&net) > request->fail_above;
}

static void check_growth(const struct diff_view *view, const char *name, size_t event,
			 const struct change *change, size_t *failures)
{
	struct diff_report *diff = view->diff;
	const struct noise_test *test = &view->events.items[event].test;
	struct noise_test rival;
	if (!grew_too_much(diff->request, test, change)) {
		if (!noise_rival(test, &rival) || !grew_too_much(diff->request, &rival, change))
			return;
		test = &rival;
	}
	if (++*failures > MAX_NAMED_FAILURES)
		return;
	struct change net = noise_net_change(test, change);
	text_add_item(&diff->failure, ", ", name);
	text_add(&diff->failure, " (%s", format_change(&net).text);
	if (diff->comparison.events.count > 1)
		text_add(&diff->failure, " %s", diff->comparison.events.items[event].name);
	if (test == &rival)
		text_add(&diff->failure, " if the machine's change was %s, which fits as well",
			 format_change(&rival.steady).text);
	text_add(&diff->failure, ")");
}

static bool hides_functions(const struct diff_report *diff)
{
	const struct selection_options *selected = diff->comparison.sides[NEW].selection.options;
	return selected->lists_choose_rows &&
	       (selected->included_symbols.count || selected->excluded_symbols.count);
}

static struct error *list_failures(const struct diff_view *view)
{
	struct diff_report *diff = view->diff;
	size_t failures = 0;
	bool has_drift = diff->comparison.options.limits.drift >= 0;
	for (size_t event = 0; event < view->events.count; event++) {
		const struct diff_rows *rows = &view->events.items[event];
		vector_for_each(row, &rows->rows)
			check_growth(view, diff_row_name(diff->request, row->function), event,
				     &row->change, &failures);
		vector_for_each(row, &rows->hidden)
			check_growth(view, diff_row_name(diff->request, row->function), event,
				     &row->change, &failures);
		if (!rows->rows.count && !rows->hidden.count)
			return error_new(
				"--fail-above has nothing to check: no sampled function passes -i and -e");
		if (!hides_functions(diff))
			check_growth(view, "the total", event, &rows->test.whole, &failures);
		/* --drift lets this pass, and beside a failure the rows named are not all that
		 * grew. */
		if ((has_drift || failures) && rows->test.has_steady &&
		    change_percent(&rows->test.steady) >
			    fmax(diff->request->fail_above,
				 diff->comparison.options.limits.tolerance))
			cli_say("warning: the steady functions grew too (%s), which is taken for a slower machine; if its speed is constant, add --drift=0",
				format_change(&rows->test.steady).text);
	}
	if (failures > MAX_NAMED_FAILURES)
		text_add(&diff->failure, " and %zu more", failures - MAX_NAMED_FAILURES);
	TRY(gate_check_runs(&diff->comparison, diff->request->fail_above, &diff->obstacles));
	/* A growth that was found had samples enough. */
	for (size_t event = 0; event < view->events.count && !failures; event++) {
		const struct diff_rows *rows = &view->events.items[event];
		const char *name = diff->comparison.events.items[event].name;
		if (!has_drift)
			gate_check_drift(rows, diff->request, name, !hides_functions(diff),
					 &diff->obstacles);
		gate_check_power(rows, diff->request, name, &diff->obstacles);
	}
	TRY(text_check(&diff->obstacles));
	return text_check(&diff->failure);
}

struct error *view_diff(struct diff_report *diff)
{
	struct diff_view view DEINIT(diff_view_deinit) = {.diff = diff};

	TRY(vector_extend_to(&view.events, diff->comparison.events.count));
	for (size_t i = 0; i < view.events.count; i++)
		TRY(diff_rows_make(&view.events.items[i], &diff->tree, &diff->comparison,
				   diff->request, i));
	if (diff->options->format == FORMAT_CSV && !diff->options->no_header)
		comparison_describe(&diff->comparison, NULL);
	else if (diff->options->format == FORMAT_TEXT && !diff->options->no_header)
		TRY(comparison_print_scope(&diff->comparison, diff->out));
	if (diff->options->format != FORMAT_TEXT)
		write_events(&view);
	for (size_t i = 0; diff->options->format == FORMAT_TEXT && i < view.events.count; i++) {
		fputs(i ? "\n" : "", diff->out);
		print_event(diff, &diff->comparison.events.items[i], &view.events.items[i]);
	}
	return diff->request->fail_above < 0 ? NULL : list_failures(&view);
}
