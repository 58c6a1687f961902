/* opexport: writes a profile as a page, a picture or another tool's file. */
#include "lib/base/message.h"
#include "lib/cli/status_line.h"
#include "lib/store/memory_labels.h"
#include "report/common/columns.h"
#include "report/common/quality_warnings.h"
#include "report/common/scope.h"
#include "report/export/export_formats.h"
#include "report/export/exporters.h"
#include "report/load/label_sets.h"
#include "report/timings/calls.h"

enum {
	OPTION_FORMAT = QUERY_OPTIONS_END,
	OPTION_SCHEMA,
	OPTION_DIFF,
	OPTION_WITH_ARGUMENTS,
	COMPARISON_OPTIONS_START
};

enum {
	LARGE_PROFILE = 4 << 20 /* bytes */
};

struct opexport_options {
	struct query query;
	const struct export_format *format;
	struct comparison_options compared;
	bool compares, prints_schema;
};

static void opexport_options_deinit(struct opexport_options *options)
{
	query_deinit(&options->query);
}

static const struct cli_option option_table[] = {
	{.help = "Output"},
	{OPTION_FORMAT, "format", "FORMAT",
	 "html, svg, folded (the default), pprof, callgrind,\nspeedscope, trace, perf-script or clickhouse"},
	{OPTION_SCHEMA, "schema", NULL, "print the SQL that creates ClickHouse's tables"},
	{'o', "output-file", "FILE", "write to FILE, whose extension can choose the format"},
	{OPTION_WITH_ARGUMENTS, "with-arguments", NULL,
	 "keep the command lines, which may hold secrets"},
	{OPTION_DIFF, "diff", NULL, "what changed from OLD to NEW (html and svg)"},
	COMPARISON_OPTIONS(COMPARISON_OPTIONS_START),
	QUERY_LABEL_OPTIONS,
	QUERY_SAMPLE_OPTIONS,
	QUERY_NAME_OPTIONS,
};

static struct error *on_option(void *context, int id, const char *value)
{
	struct opexport_options *options = context;
	options->compares |= id == OPTION_DIFF;
	options->prints_schema |= id == OPTION_SCHEMA;
	options->query.hides_arguments &= id != OPTION_WITH_ARGUMENTS;
	if (id == OPTION_FORMAT)
		return export_format_parse(value, &options->format);
	if (id >= COMPARISON_OPTIONS_START)
		return comparison_on_option(&options->compared,
					    (enum comparison_option)(id - COMPARISON_OPTIONS_START),
					    value);
	return query_on_option(&options->query, id, value);
}

static const struct cli_command opexport = {
	.name = OPEXPORT,
	.usage = OPEXPORT " [OPTION]... [SPECIFICATION]...\n"
			  "       " OPEXPORT " --diff [OPTION]... [OLD [NEW]] [SPECIFICATION]...",
	.summary = "Writes a profile as a page, a flame graph or another tool's file.",
	.epilogue = "A specification chooses samples as in " OPREPORT ".\n\n"
		    "Examples:\n"
		    "  " OPEXPORT " -o profile.html\n"
		    "  " OPEXPORT " --diff old.db new.db -o change.svg\n"
		    "  " OPEXPORT " --inline --focus parse_row -o parse.folded event:cycles",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.on_option = on_option,
};

static struct error *check_events(const struct export_format *format,
				  const struct selection *selection)
{
	return format->one_event
		       ? check_one_event(selection,
					 message_format("the %s format", format->name).text)
		       : NULL;
}

static struct error *check_calls(const struct selection *selection)
{
	struct timing_rows rows DEINIT(timing_rows_deinit) = {0};
	TRY(timing_rows_make(selection->profile, selection->options, 0, CALLS_BY_FUNCTION, &rows));
	return rows.sorted.count
		       ? NULL
		       : error_new("no calls match the specification, or -i and -e; " OPREPORT
				   " --calls shows what there is");
}

static struct error *warn_of_timings(const struct query *query, const struct profile *profile)
{
	struct calls_view view DEINIT(calls_view_deinit) = {
		.report = {.options = &query->shown, .profile = profile}};
	TRY(timing_rows_make(profile, &query->selected, 0, CALLS_BY_FUNCTION, &view.rows));
	list_call_warnings(&view, NULL);
	return NULL;
}

/* For a profile with nothing but timings, which this format or query cannot show. */
static struct error *refuse_timings(const struct export_format *format, const struct query *query)
{
	if (!format->weighs_timings)
		return error_new(
			"the %s format holds samples, and this profile has only call timings; choose another, such as html, svg or pprof",
			format->name);
	if (selection_has_window(&query->selected))
		return error_new(
			"call timings are sums over a whole run, so only the trace format takes --from and --to");
	if (query->spec.events.count)
		return error_new("this profile has only call timings; leave out event:");
	return error_new(
		"no call was timed, so there is no time to draw; the html and callgrind formats show the counts");
}

static bool has_call_in_window(const struct selection *selection)
{
	profile_for_each(call, &selection->profile->calls) {
		if (call_is_in_window(selection->profile, selection->options, call))
			return true;
	}
	return false;
}

/* A large profile takes seconds at each step. */
static struct status_line announce(const struct profile *profile, const char *step)
{
	struct status_line line = status_line_create();
	uint64_t size = 0;
	vector_for_each(file, &profile->files)
		size += file->size;
	line.next_update = 0;
	if (size >= LARGE_PROFILE && status_line_is_due(&line))
		status_line_show(&line, step);
	return line;
}

static struct error *select_samples(const struct profile *profile, const struct query *query,
				    struct selection *selection)
{
	struct status_line line = announce(profile, OPEXPORT ": reading the samples");
	struct error *error = selection_make(profile, &query->selected, selection);
	status_line_clear(&line);
	return error;
}

/* Fields can hold file names and addresses, and an export is made to be passed on. */
static struct error *say_fields(const struct export_format *format,
				const struct selection *selection, const char *whose)
{
	string_list keys CLEANUP_VECTOR = {0};
	struct text names DEINIT(text_deinit) = {0};
	if (format->carries_labels && selection->groups.count && !selection->options->hides_labels)
		TRY(list_label_keys(selection->profile, &keys));
	bool has_tracepoints = false;
	profile_for_each(event, &selection->profile->events)
		has_tracepoints |= event->type == PERF_TYPE_TRACEPOINT;
	vector_for_each(key, &keys) {
		quality_warn_of_key(selection, *key);
		if (!strcmp(*key, CACHELINE_LABEL))
			cli_say("this export carries the addresses of sampled data in user space");
		if (!has_tracepoints && is_memory_label(*key))
			continue;
		if (strcmp(*key, STATE_LABEL) != 0 && strcmp(*key, WAKER_LABEL) != 0 &&
		    strcmp(*key, CONTEXT_LABEL) != 0)
			text_add_item(&names, ", ", *key);
	}
	if (names.length)
		cli_say("this export carries the values of %s fields, so look before you share it: %s",
			whose, names.data);
	return text_check(&names);
}

static struct error *write_out(const struct opexport_options *options, struct report *report)
{
	const struct export_format *format = options->format;
	TRY(query_open_output(&options->query, &report->out));
	struct status_line line DEINIT(status_line_clear) = {0};
	if (!isatty(fileno(report->out)))
		line = announce(report->profile, OPEXPORT ": writing");
	struct error *error =
		format->is_binary && isatty(fileno(report->out))
			? error_new(
				  "the %s format is binary, and this is a terminal; name a file with -o",
				  format->name)
			: format->write(report);
	return error_first(error, cli_close_output(report->out, options->query.output_file));
}

static struct error *run(struct opexport_options *options)
{
	struct query *query = &options->query;
	const struct export_format *format = options->format;
	struct profile profile DEINIT(profile_deinit) = {0};
	struct selection selection DEINIT(selection_deinit) = {0};
	query->selected.merged = BY_CPU | BY_THREAD | BY_PID | BY_FREQUENCY;
	query->selected.needed = format->keys;
	query->selected.keeps_moments = format->times == NEED_TIMES;
	query->shows_trace = format->shows_trace;
	query->shown.shows_call_values = !query->hides_arguments;
	query->weighs_timings = format->weighs_timings;
	query->places_timings = format->places_timings;
	TRY(query_load(query, format->names, &profile));
	if (profile.events.count <= 1 && !format->shows_timings)
		return refuse_timings(format, query);
	bool is_of_timings = query->selected.self_time_event;
	profile_for_each(run, &profile.runs)
		query->selected.keeps_moments |= format->times && run->resolution && !is_of_timings;
	/* A call's labels are its arguments. */
	query->selected.hides_labels = query->selected.self_time_event && query->hides_arguments;
	/* Keeping labels apart rules out the `total` table, which is quicker to read. */
	if (profile.labels.count <= 1)
		query->selected.needed &= ~(unsigned)BY_LABELS;
	/* A task and a CPU together tell a hybrid machine's kinds of core apart. */
	profile_for_each(cpu, &profile.cpus)
		query->selected.needed |= cpu->core_kind && (format->keys & BY_TASK) ? BY_CPU : 0;
	TRY(select_samples(&profile, query, &selection));
	if (!format->selects_again)
		profile_release_files(&profile);
	bool has_timings = format->shows_timings && profile.probes.count > 1;
	bool has_only_timings = has_timings && !selection.profile_has_samples;
	if (format->shows_trace && !selection.groups.count && has_call_in_window(&selection))
		has_only_timings = true;
	if (is_of_timings && !selection.groups.count)
		return error_new(
			"no calls match the specification, --focus, or -i and -e; " OPREPORT
			" --calls shows what there is");
	if (is_of_timings)
		TRY(warn_of_timings(query, &profile));
	if (!has_timings)
		TRY(check_symbol_lists(&selection));
	if (format->shows_trace && has_timings && profile.events.count <= 1 &&
	    !has_call_in_window(&selection))
		return profile.calls.count > 1
			       ? error_new("no traced call began between --from and --to")
			       : error_new("no single call was kept; record with " OPTIME
					   " --trace");
	if (has_only_timings)
		TRY(check_calls(&selection));
	else
		TRY(selection.groups.count ? check_events(format, &selection)
					   : query_explain_emptiness(query, &selection));
	TRY(quality_warn(&selection, true, !has_only_timings));
	if (format->lacks_heading)
		scope_of_selection(&selection, NULL);
	TRY(say_fields(format, &selection, "these"));

	struct report report DEINIT(report_deinit) = {0};
	TRY(report_init(&report, &query->shown, &selection));
	return write_out(options, &report);
}

static struct error *run_diff(const struct opexport_options *options, char **operands)
{
	const struct export_format *format = options->format;
	if (!format->write_diff)
		return error_new(
			"the %s format holds one profile; to compare two, choose --format=html or --format=svg",
			format->name);
	struct comparison comparison DEINIT(comparison_deinit) = {
		.options = options->compared, .keeps_files = format->selects_again};
	TRY(comparison_load(&comparison, &options->query, operands, NEED_FUNCTIONS));

	if (comparison.events.count > 1)
		TRY(check_events(format, &comparison.sides[NEW].selection));
	TRY(comparison_warn(&comparison, true));
	TRY(say_fields(format, &comparison.sides[OLD].selection, "the old profile's"));
	TRY(say_fields(format, &comparison.sides[NEW].selection, "the new profile's"));
	FILE *out;
	TRY(query_open_output(&options->query, &out));
	struct error *error = format->write_diff(&comparison, out);
	return error_first(error, cli_close_output(out, options->query.output_file));
}

static struct error *print_schema(const struct opexport_options *options)
{
	if (options->format && options->format->write != export_clickhouse)
		return error_new("only the clickhouse format has a --schema");
	FILE *out;
	TRY(query_open_output(&options->query, &out));
	fputs(clickhouse_schema, out);
	return cli_close_output(out, options->query.output_file);
}

static struct error *parse_and_run(int argc, char **argv)
{
	struct opexport_options options DEINIT(opexport_options_deinit) = {
		.compared = DEFAULT_COMPARISON_OPTIONS};
	query_init(&options.query);
	options.query.hides_arguments = true;
	struct cli_result parsed;
	TRY(cli_parse(&opexport, argc, argv, &options, &parsed));
	if (parsed.answered)
		return NULL;
	if (options.prints_schema)
		return print_schema(&options);
	if (!options.format)
		options.format = export_format_of_file(options.query.output_file);
	options.query.offers_runtime_switch = options.format->has_runtime_switch;
	if (options.compares || has_braces(parsed.operands))
		return run_diff(&options, parsed.operands);
	if (options.compared.given)
		return error_new("%s needs --diff OLD NEW", options.compared.given);
	TRY(query_finish(&options.query, parsed.operands));
	return run(&options);
}

int main(int argc, char **argv)
{
	return cli_exit_status(parse_and_run(argc, argv), 1);
}
