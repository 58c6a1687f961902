#include "report/timings/calls.h"

#include "lib/base/escape.h"
#include "report/common/scope.h"

struct error *calls_on_option(struct calls_request *request, enum call_option option)
{
	enum call_detail detail = option == CALL_OPTION_CALLERS  ? CALLS_BY_SITE
				  : option == CALL_OPTION_STACKS ? CALLS_BY_STACK
				  : option == CALL_OPTION_LINES  ? CALLS_BY_LINE
								 : request->detail;
	bool conflicts = request->detail && request->detail != detail;
	bool is_single = option == CALL_OPTION_TRACE || option == CALL_OPTION_SLOWEST;
	if (is_single && request->as_trace &&
	    request->as_slowest != (option == CALL_OPTION_SLOWEST))
		return error_new("choose one of --trace and --slowest");
	request->is_wanted = true;
	request->shows_deepest_stack |= option == CALL_OPTION_DEEPEST_STACK;
	request->detail = detail;
	request->as_trace |= is_single;
	request->as_slowest |= option == CALL_OPTION_SLOWEST;
	request->with_histogram |= option == CALL_OPTION_HISTOGRAM;
	const char *single = request->as_slowest ? "--slowest" : "--trace";
	if (request->as_trace && request->with_histogram)
		return error_new("choose one of %s and --histogram", single);
	if (request->as_trace && detail && detail != CALLS_BY_STACK)
		return error_new("choose one of --callers, --lines and %s", single);
	return conflicts ? error_new("choose one of --callers, --stacks and --lines") : NULL;
}

void calls_view_deinit(struct calls_view *view)
{
	timing_rows_deinit(&view->rows);
	report_deinit(&view->report);
}

static bool has_kind(const struct profile *profile, enum probe_kind kind)
{
	profile_for_each(probe, &profile->probes) {
		if (probe->kind == kind)
			return true;
	}
	return false;
}

static struct error *check_content(const struct calls_request *request,
				   const struct profile *profile)
{
	bool has_stacks = false, has_sites = has_kind(profile, PROBE_FUNCTION);
	profile_for_each(timing, &profile->timings)
		has_sites |= timing->stack != 0;
	profile_for_each(run, &profile->runs)
		has_stacks |= run->callgraph &&
			      profile_run_has_probes(profile, profile_id_of(run, &profile->runs));
	if (profile->probes.count <= 1)
		return error_new("this profile has no call timings; record them with " OPTIME
				 ", whose --append puts them beside the samples");
	if (request->detail == CALLS_BY_LINE && !has_kind(profile, PROBE_LINE))
		return error_new("no lines were probed; record with " OPTIME " --lines");
	if (!has_stacks &&
	    (request->detail == CALLS_BY_STACK || (request->detail == CALLS_BY_SITE && !has_sites)))
		return error_new("these calls have no backtraces; record with " OPTIME " --stacks");
	if (request->as_trace && !request->as_slowest && profile->calls.count <= 1)
		return error_new(
			"no single call was kept; record with " OPTIME
			" --trace, --args, --slowest, or a --slower-than that some call reaches");
	return NULL;
}

static void print_runs(const struct profile *profile, FILE *out)
{
	profile_for_each(run, &profile->runs) {
		if (!profile_run_has_probes(profile, profile_id_of(run, &profile->runs)))
			continue;
		fputs("Calls in ", out);
		put_visible(out, run->target);
		fprintf(out, " (%s)\n", format_duration(run->duration).text);
	}
}

/* A table of functions is followed by that of their lines. */
static struct error *print_tables(struct calls_view *view)
{
	TRY(print_calls(view));
	if (view->detail != CALLS_BY_FUNCTION || !has_kind(view->report.profile, PROBE_LINE))
		return NULL;
	struct calls_request plain = {.keys = view->request->keys};
	struct calls_view lines DEINIT(calls_view_deinit) = {
		.report = {.options = view->report.options,
			   .profile = view->report.profile,
			   .out = view->report.out},
		.request = &plain,
		.detail = CALLS_BY_LINE};
	TRY(timing_rows_make(view->report.profile, view->selected, plain.keys, CALLS_BY_LINE,
			     &lines.rows));
	if (lines.rows.sorted.count)
		fputc('\n', view->report.out);
	return lines.rows.sorted.count ? print_calls(&lines) : NULL;
}

static struct error *show(struct calls_view *view)
{
	const struct view_options *shown = view->report.options;
	struct text scope DEINIT(text_deinit) = {0};
	if (shown->format != FORMAT_JSON && !shown->no_header)
		scope_describe(view->report.profile, view->selected, RUNS_OF_CALLS,
			       shown->format == FORMAT_TEXT ? &scope : NULL);
	if (shown->format == FORMAT_TEXT && !shown->no_header)
		print_runs(view->report.profile, view->report.out);
	remarks_for_each(line, &scope)
		fprintf(view->report.out, "%s\n", line);
	if (view->request->as_trace)
		return view->request->as_slowest ? show_slowest(view) : show_trace(view);
	if (view->request->as_tree)
		return show_timed_tree(view);
	if (shown->format == FORMAT_TEXT)
		return print_tables(view);
	return view->request->with_histogram ? write_histograms(view) : write_calls(view);
}

struct error *show_calls(const struct query *query, const struct calls_request *request,
			 const struct profile *profile)
{
	if (request->shows_deepest_stack || (!request->is_wanted && profile->probes.count <= 1 &&
					     profile->deepest_frames.count > 1))
		return show_deepest_stack(query, request, profile);
	TRY(check_content(request, profile));
	struct calls_view view DEINIT(calls_view_deinit) = {
		.report = {.options = &query->shown, .profile = profile},
		.request = request,
		.selected = &query->selected,
		.detail = request->detail};
	TRY(timing_rows_make(profile, &query->selected, request->keys, request->detail,
			     &view.rows));
	bool is_filtered = query->spec.filters.count || query->selected.included_symbols.count ||
			   query->selected.excluded_symbols.count;
	if (!view.rows.sorted.count && is_filtered) {
		warn_of_labels(&view);
		return error_new("no calls match the specification, or -i and -e; " OPREPORT
				 " --calls with neither shows what there is");
	}
	TRY(query_open_output(query, &view.report.out));
	struct error *error = show(&view);
	error = error_first(error, cli_close_output(view.report.out, query->output_file));
	if (!error)
		warn_of_calls(&view);
	return error;
}
