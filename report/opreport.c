/* opreport: shows where a profile's samples fell. */
#include "lib/store/memory_labels.h"
#include "report/aggregate/wait_rows.h"
#include "report/common/by_keys.h"
#include "report/common/columns.h"
#include "report/common/metrics.h"
#include "report/common/quality_warnings.h"
#include "report/common/ratio_cores.h"
#include "report/common/scope.h"
#include "report/compare/gate.h"
#include "report/compare/view_diff.h"
#include "report/load/label_sets.h"
#include "report/options/opreport_options.h"
#include "report/print/header.h"
#include "report/select/branches.h"
#include "report/views/sessions.h"
#include "report/views/views.h"

enum {
	STATUS_ERROR = 1,
	STATUS_GREW = 2,
	STATUS_UNDECIDED = 3
};

static struct error *(*const views[])(struct report *report) = {
	[VIEW_SUMMARY] = view_summary,     [VIEW_SYMBOLS] = view_symbols,
	[VIEW_CALLGRAPH] = view_callgraph, [VIEW_INCLUSIVE] = view_inclusive,
	[VIEW_TREE] = view_tree,           [VIEW_WAITS] = view_waits,
	[VIEW_MODULES] = view_modules,     [VIEW_BY] = view_by,
	[VIEW_TIMELINE] = view_timeline,   [VIEW_INFO] = view_info,
	[VIEW_BRANCHES] = view_branches,   [VIEW_SHARING] = view_sharing,
};

/* OProfile's own recordings have pairs of caller and callee, which do for -c. */
static bool uses_stacks(const struct opreport_options *options, const struct profile *profile)
{
	return (options->view == VIEW_CALLGRAPH && profile->pairs.count <= 1) ||
	       options->view == VIEW_WAITS || options->query.shown.inclusive ||
	       options->query.selected.focus;
}

/* Whether a person is about to read a flat view in which every wait is the scheduler's. */
static bool buries_waits(const struct opreport_options *options, const struct profile *profile)
{
	const struct query *query = &options->query;
	return (options->view == VIEW_SUMMARY || options->view == VIEW_SYMBOLS ||
		options->view == VIEW_MODULES) &&
	       query->shown.format == FORMAT_TEXT && !options->as_xml && !query->shown.no_header &&
	       !query->hides_kernel && !query->selected.own_code_only &&
	       profile_has_waits(profile) && find_label_key(profile, STATE_LABEL);
}

static struct error *check_branches(const struct query *query, const struct profile *profile)
{
	const char *unfit = filter_unfit_for_branches(&query->selected);
	if (!profile_has_branches(profile))
		return error_new("this profile has no branches; record them with " OPERF
				 " --branches");
	return unfit ? error_new(
			       "branches are added up by thread over each whole file, so they cannot "
			       "be chosen by %s",
			       unfit)
		     : NULL;
}

static struct error *load(struct opreport_options *options, struct profile *profile)
{
	struct query *query = &options->query;
	enum name_need need = options->view == VIEW_SUMMARY ? NEED_IMAGES : NEED_FUNCTIONS;
	if (query->shown.show_lines || by_needs_lines(&query->shown) || options->calls.as_slowest ||
	    options->calls.detail == CALLS_BY_SITE || options->calls.detail == CALLS_BY_STACK)
		need = NEED_LINES;
	if (options->view == VIEW_SHARING)
		need = NEED_LINES;
	query->shows_trace = options->calls.as_trace;
	bool is_flat = options->view == VIEW_SYMBOLS || options->view == VIEW_SUMMARY;
	query->shows_only_functions = is_flat && need != NEED_LINES && !query->shown.details &&
				      !options->as_xml && !uses_stacks(options, profile);
	if (query->shows_only_functions)
		query->selected.detail = LEAF_FUNCTIONS;
	TRY(query_load(query, need, profile));
	if (options->view == VIEW_WAITS && !profile_has_waits(profile))
		return error_new("this profile has no waits; record them with " OPERF " --off-cpu");
	if (options->view == VIEW_BRANCHES)
		TRY(check_branches(query, profile));
	if (options->view == VIEW_SHARING && !find_label_key(profile, CACHELINE_LABEL))
		return error_new("this profile has no loads or stores; record them with " OPERF
				 " --memory, or import what 'perf c2c record' wrote");
	if (query->shown.ratio)
		TRY(keep_to_common_cores(query, profile, query->shown.ratio));
	TRY(by_find_labels(&query->shown, profile));
	by_add_implied_keys(&query->shown, profile);
	if (options->view == VIEW_INFO)
		query->selected.needed |= info_keys(profile);
	return NULL;
}

static struct error *warn(const struct opreport_options *options, const struct selection *selection)
{
	const struct view_options *shown = &options->query.shown;
	bool shows_names = options->view == VIEW_BY
				   ? by_shows_code(shown) || selection->options->focus ||
					     selection->options->included_symbols.count ||
					     selection->options->excluded_symbols.count
				   : options->view != VIEW_SUMMARY;
	TRY(quality_warn(selection, shows_names, uses_stacks(options, selection->profile)));
	by_warn_of_labels(shown, selection);
	if ((shown->show_lines && options->view != VIEW_BRANCHES) || by_needs_lines(shown))
		quality_warn_of_lines(selection);
	return NULL;
}

static struct error *show(const struct opreport_options *options, const struct selection *selection,
			  const struct selection *leading_waits, struct report_metrics *metrics)
{
	struct report report DEINIT(report_deinit) = {0};
	TRY(report_init(&report, &options->query.shown, selection));
	bool as_text = options->query.shown.format == FORMAT_TEXT && !options->as_xml;
	if (as_text)
		TRY(check_columns(selection));
	if (options->query.shown.ratio)
		TRY(find_ratio_columns(&report));
	TRY(report_metrics_bind(metrics, &report));
	if (options->view != VIEW_INFO)
		TRY(warn(options, selection));
	TRY(query_open_output(&options->query, &report.out));
	/* CSV and XML have no room for the scope, so it goes to stderr. */
	if (selection->groups.count && !options->query.shown.no_header &&
	    (options->as_xml || options->query.shown.format == FORMAT_CSV))
		scope_of_selection(selection, NULL);
	if (leading_waits->profile)
		TRY(print_leading_waits(&report, leading_waits));
	if (as_text && !options->query.shown.no_header && options->view != VIEW_INFO)
		print_header(&report);
	bool has_table = !as_text || selection->groups.count || selection->branches.count ||
			 options->view == VIEW_INFO;
	struct error *error = NULL;
	if (options->as_xml)
		error = view_xml(&report, &options->xml, options->view == VIEW_CALLGRAPH);
	else if (has_table)
		error = views[options->view](&report);
	return error_first(error, cli_close_output(report.out, options->query.output_file));
}

static struct error *run(struct opreport_options *options)
{
	if (options->lists_sessions)
		return show_sessions(&options->query);
	struct profile profile DEINIT(profile_deinit) = {0};
	struct selection selection DEINIT(selection_deinit) = {0};
	TRY(load(options, &profile));
	if (options->view == VIEW_TREE && profile.events.count <= 1 && profile.probes.count > 1)
		TRY(opreport_options_choose_timed_tree(options));
	if (options->calls.is_wanted ||
	    (options->view == VIEW_SUMMARY && profile.events.count <= 1)) {
		profile_release_files(&profile);
		return show_calls(&options->query, &options->calls, &profile);
	}
	struct report_metrics metrics DEINIT(report_metrics_deinit) = {0};
	if (opreport_options_allow_metrics(options))
		TRY(report_metrics_prepare(&metrics, &options->query, &profile));
	options->query.selected.wants_auxiliary |= options->view == VIEW_INFO;
	TRY(selection_make(&profile, &options->query.selected, &selection));
	struct selection_options for_waits = options->query.selected;
	struct selection leading_waits DEINIT(selection_deinit) = {0};
	wait_rows_prepare_sums(&for_waits);
	if (selection_has_off_cpu(&selection) && buries_waits(options, &profile))
		TRY(selection_make(&profile, &for_waits, &leading_waits));
	profile_release_files(&profile);
	if (profile.events.count > 1 || options->view == VIEW_INFO)
		TRY(show(options, &selection, &leading_waits, &metrics));
	bool is_described = options->view == VIEW_INFO && !selection.profile_has_samples;
	return selection.groups.count || selection.branches.count || is_described
		       ? NULL
		       : query_explain_emptiness(&options->query, &selection);
}

static int announce_verdict(const struct diff_report *diff)
{
	if (diff->failure.length)
		cli_say("grew by more than %g%%: %s", diff->request->fail_above,
			diff->failure.data);
	remarks_for_each(reason, &diff->obstacles)
		cli_say("--fail-above cannot decide: %s", reason);
	return diff->obstacles.length ? STATUS_UNDECIDED : diff->failure.length ? STATUS_GREW : 0;
}

static struct error *compare(const struct opreport_options *options, int *verdict)
{
	const struct query *query = &options->query;
	struct diff_report diff DEINIT(diff_report_deinit) = {.request = &options->diff,
							      .options = &query->shown};
	diff.comparison.options = options->compared;
	diff.comparison.is_flat =
		!options->diff.as_tree && !query->shown.inclusive && !query->selected.focus;
	diff.comparison.of_calls = options->calls.is_wanted;
	diff.comparison.may_be_of_calls = options->may_compare_calls;
	struct error *problem CLEANUP(error_free) =
		comparison_load(&diff.comparison, query, options->operands,
				query->shown.show_lines ? NEED_LINES : NEED_FUNCTIONS);
	if (problem && options->diff.fail_above >= 0 &&
	    gate_check_emptiness(&diff.comparison, options->diff.fail_above, &diff.obstacles)) {
		*verdict = announce_verdict(&diff);
		return text_check(&diff.obstacles);
	}
	TRY(TAKE(problem));
	if (diff.comparison.of_calls) {
		TRY(view_timing_diff(&diff, query));
		*verdict = announce_verdict(&diff);
		return NULL;
	}
	bool needs_stacks =
		options->diff.as_tree || uses_stacks(options, &diff.comparison.sides[NEW].profile);
	if (needs_stacks)
		TRY(comparison_check_stacks(&diff.comparison));
	TRY(comparison_warn(&diff.comparison, needs_stacks));
	TRY(diff_tree_build(&diff.tree, &diff.comparison));
	TRY(query_open_output(query, &diff.out));
	struct error *error =
		options->is_differential ? view_differential(&diff) : view_diff(&diff);
	TRY(error_first(error, cli_close_output(diff.out, query->output_file)));
	*verdict = announce_verdict(&diff);
	return NULL;
}

int main(int argc, char **argv)
{
	struct opreport_options options DEINIT(opreport_options_deinit) = {0};
	struct error *error = opreport_options_parse(&options, argc, argv);
	int verdict = 0;
	if (!error && !options.answered)
		error = options.compares ? compare(&options, &verdict) : run(&options);
	return verdict ? verdict : cli_exit_status(error, STATUS_ERROR);
}
