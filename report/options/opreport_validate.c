/* Which view opreport's options ask for, whether they fit it, and what it needs selected. */
#include "report/aggregate/wait_rows.h"
#include "report/common/by_keys.h"
#include "report/options/opreport_options.h"

#define DEFAULT_TREE_THRESHOLD 0.5

bool opreport_options_allow_metrics(const struct opreport_options *options)
{
	enum view view = options->view;
	return !options->as_xml && !options->compares && !options->calls.is_wanted &&
	       (view == VIEW_SUMMARY || view == VIEW_SYMBOLS || view == VIEW_INCLUSIVE ||
		view == VIEW_TREE || view == VIEW_MODULES || view == VIEW_BY);
}

static struct error *check_combination(const struct opreport_options *options)
{
	const struct view_options *shown = &options->query.shown;
	const struct selection_options *selected = &options->query.selected;
	enum view view = options->view;
	bool lists_functions =
		view == VIEW_SYMBOLS || view == VIEW_CALLGRAPH || view == VIEW_INCLUSIVE;
	if (shown->inclusive && view != VIEW_INCLUSIVE && view != VIEW_MODULES && view != VIEW_TREE)
		return error_new("--inclusive stands alone, or with -l or --modules");
	if (shown->details && view != VIEW_SYMBOLS)
		return error_new("-d cannot be used with -c or --inclusive");
	if (!lists_functions && (shown->show_lines || shown->show_addresses))
		return error_new("%s needs -l%s", shown->show_lines ? "-g" : "-w",
				 shown->show_lines ? "; or use --by=line" : "");
	if (shown->accumulate && view != VIEW_SYMBOLS && view != VIEW_BY)
		return error_new("-a needs -l or --by");
	if (view == VIEW_SUMMARY &&
	    (selected->included_symbols.count || selected->excluded_symbols.count))
		return error_new("-i and -e need -l, --modules or --by");
	if (shown->global_percent && (view == VIEW_BY || view == VIEW_INCLUSIVE ||
				      (view == VIEW_SYMBOLS && !shown->details)))
		return error_new("--global-percent is for nested rows, and this view has none");
	if (options->has_sort && (view == VIEW_BY || view == VIEW_MODULES || view == VIEW_TREE))
		return error_new("--sort needs -l; this view is sorted by samples");
	if (view == VIEW_WAITS && (options->has_sort || shown->ratio || shown->global_percent))
		return error_new("--waits has its own columns and order, so it takes no --sort, "
				 "--ratio or --global-percent");
	if (view == VIEW_WAITS && selected->own_code_only)
		return error_new(
			"--waits already names the program's own function, so leave out -x");
	if (options->has_top && view != VIEW_MODULES && view != VIEW_TIMELINE &&
	    view != VIEW_SHARING)
		return error_new("--top needs --modules; in other views, use --threshold");
	if (shown->metrics && !opreport_options_allow_metrics(options))
		return error_new(
			"--metric is a column of the default view, -l, --inclusive, --tree, "
			"--modules and --by, without --diff or --xml");
	if (shown->ratio && view == VIEW_INFO)
		return error_new("--ratio is a column, and --info has none");
	if (selected->own_code_only && selected->merged != ~0U && (selected->merged & BY_APP))
		return error_new("-x leaves no libraries for --merge=lib; choose one");
	return NULL;
}

static struct error *choose_diff_keys(struct opreport_options *options)
{
	const struct view_options *shown = &options->query.shown;
	unsigned *keys = &options->diff.keys;
	*keys = options->view == VIEW_MODULES ? BY_MODULE : BY_FUNCTION;
	options->diff.as_tree = options->view == VIEW_TREE;
	if (options->view != VIEW_BY)
		return NULL;
	*keys = 0;
	for (size_t i = 0; i < shown->by_count; i++) {
		if (!(shown->by[i].key & (BY_FUNCTION | DIFF_TAG_KEYS)))
			return error_new(
				"--diff matches by app, image, module, symbol, comm, cgroup, mode and labels, which outlast a rebuild and a run; it cannot match by %s",
				shown->by[i].name);
		*keys |= shown->by[i].key;
	}
	if ((*keys & DIFF_TAG_KEYS) && shown->inclusive)
		return error_new(
			"--diff --inclusive matches only by app, image, module and symbol; select a value with KEY:VALUE instead");
	return NULL;
}

struct option_check {
	bool is_unfit;
	const char *name;
};

/* The first option that was given, and that this kind of report has no use for; or NULL. */
static const char *first_unfit(const struct option_check *checks, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (checks[i].is_unfit)
			return checks[i].name;
	}
	return NULL;
}

static const char *unfit_for_comparing(const struct opreport_options *options)
{
	const struct view_options *shown = &options->query.shown;
	bool is_diff = !options->is_differential;
	const struct option_check checks[] = {
		{options->as_xml, "--xml (use --format=json)"},
		{shown->details, "-d"},
		{options->view == VIEW_CALLGRAPH, "-c (use --tree or --inclusive)"},
		{options->view >= VIEW_INFO, "this view"},
		{options->view == VIEW_WAITS, "--waits (use --by=state,symbol --hide-kernel)"},
		{shown->callers, "--tree=callers"},
		{shown->inclusive && options->view == VIEW_MODULES, "--modules --inclusive"},
		{shown->ratio, "--ratio"},
		{options->has_top, "--top"},
		{is_diff && shown->show_lines, "-g"},
		{is_diff && shown->show_addresses, "-w"},
		{is_diff && shown->accumulate, "-a"},
		{is_diff && options->has_sort, "--sort"},
	};
	return first_unfit(checks, ARRAY_LENGTH(checks));
}

/* Braces give OProfile's layout, unless something is asked for that only --diff has. */
static struct error *set_up_comparison(struct opreport_options *options)
{
	if (options->view == VIEW_SUMMARY)
		options->view = VIEW_SYMBOLS;
	options->is_differential = !options->compares && !options->compared.given &&
				   options->view == VIEW_SYMBOLS &&
				   options->query.shown.format == FORMAT_TEXT;
	options->compares = true;
	const char *unfit = unfit_for_comparing(options);
	if (unfit)
		return error_new("%s cannot be used with %s",
				 options->is_differential ? "{ } { }" : "--diff", unfit);
	return choose_diff_keys(options);
}

static struct error *set_up_xml(struct opreport_options *options)
{
	struct view_options *shown = &options->query.shown;
	if (options->view == VIEW_SUMMARY)
		options->view = VIEW_SYMBOLS;
	if (options->view != VIEW_SYMBOLS && options->view != VIEW_CALLGRAPH)
		return error_new("--xml is for -l, -d and -c; for this view, use --format=json");
	if (shown->format != FORMAT_TEXT)
		return error_new("choose one of --xml and --format");
	if (shown->accumulate || shown->global_percent || shown->ratio)
		return error_new(
			"--xml holds only counts, so it cannot have -a, --global-percent or --ratio");
	if (options->has_sort)
		cli_say("warning: --xml has an order of its own, so --sort is ignored");
	/* The schema has no process without threads. */
	if (options->query.selected.merged & BY_THREAD)
		options->query.selected.merged |= BY_PID;
	shown->long_names = true;
	options->xml.query = &options->query;
	options->xml.operands = options->operands;
	return parse_sort("app-name,image", shown);
}

static const char *unfit_for_calls(const struct opreport_options *options)
{
	const struct view_options *shown = &options->query.shown;
	const struct selection_options *selected = &options->query.selected;
	bool has_window = options->query.window.from.time || selected->end_slice != UINT64_MAX;
	const struct option_check checks[] = {
		{options->view != VIEW_SUMMARY && options->view != VIEW_BY &&
			 !options->calls.as_tree,
		 "-l, -d, -c or another view of samples (a folder is named with --session-dir)"},
		{options->as_xml, "--xml (use --format=json)"},
		{shown->inclusive || shown->show_lines || shown->show_addresses ||
			 shown->accumulate || shown->global_percent || shown->ratio,
		 "the columns of samples"},
		{options->has_sort || shown->reverse || options->has_top,
		 "--sort, -r or --top (use -t)"},
		{selected->focus || selected->own_code_only,
		 "--focus or -x (use -i, or name an image)"},
		{has_window && !options->calls.as_trace,
		 "--from or --to, which only --trace has the times for"},
		{shown->step, "--step"},
		{shown->metrics, "--metric"},
		{options->calls.as_trace && options->by, "--by; a trace is by thread"},
	};
	return first_unfit(checks, ARRAY_LENGTH(checks));
}

static struct error *set_up_timeline(struct opreport_options *options)
{
	enum {
		DEFAULT_THREADS = 8
	};
	struct view_options *shown = &options->query.shown;
	const struct option_check checks[] = {
		{options->has_sort || shown->reverse, "--sort or -r"},
		{options->has_threshold, "-t (use --step or --top)"},
		{shown->ratio || shown->global_percent, "--ratio or --global-percent"},
	};
	const char *unfit = first_unfit(checks, ARRAY_LENGTH(checks));
	if (unfit)
		return error_new("--timeline cannot be used with %s", unfit);
	if (!options->has_top)
		shown->top = shown->format == FORMAT_TEXT ? DEFAULT_THREADS : 0;
	options->query.selected.keeps_moments = true;
	options->query.selected.merged |= BY_CPU | BY_THREAD | BY_PID;
	return NULL;
}

static struct error *set_up_branches(struct opreport_options *options)
{
	struct query *query = &options->query;
	const struct view_options *shown = &query->shown;
	const struct option_check checks[] = {
		{options->has_sort, "--sort (write --branches=mispredicted or --branches=cycles)"},
		{options->has_top, "--top (use -t)"},
		{shown->inclusive || shown->accumulate || shown->global_percent || shown->ratio,
		 "the columns of samples"},
		{shown->metrics, "--metric"},
		{query->shows_inlines || query->hides_kernel, "--inline or --hide-kernel"},
		{query->selected.hides_runtime, "--hide-runtime"},
		{shown->step, "--step"},
	};
	const char *unfit = first_unfit(checks, ARRAY_LENGTH(checks));
	if (unfit)
		return error_new("--branches cannot be used with %s", unfit);
	query->shown.show_lines = query->selected.wants_branches = true;
	query->selected.merged |= BY_CPU | BY_THREAD | BY_PID;
	return NULL;
}

static struct error *set_up_sharing(struct opreport_options *options)
{
	enum {
		DEFAULT_LINES = 10
	};
	struct view_options *shown = &options->query.shown;
	if (options->has_sort || shown->reverse || shown->ratio || shown->global_percent)
		return error_new("--sharing has its own columns and order, so it takes no --sort, "
				 "-r, --ratio or --global-percent");
	if (!options->has_top)
		shown->top = shown->format == FORMAT_TEXT ? DEFAULT_LINES : 0;
	options->query.selected.needed |= BY_LABELS | BY_TASK | BY_CPU;
	options->query.selected.merged |= BY_CPU | BY_THREAD | BY_PID;
	return NULL;
}

static struct error *set_up_step(struct opreport_options *options)
{
	const struct view_options *shown = &options->query.shown;
	for (size_t i = 0; i < shown->by_count; i++) {
		if (shown->by[i].key == BY_TIME)
			options->query.selected.step = shown->step;
	}
	return shown->step && !options->query.selected.step
		       ? error_new("--step needs --by=time or --timeline")
		       : NULL;
}

static struct error *set_up_call_comparison(struct opreport_options *options)
{
	const struct calls_request *calls = &options->calls;
	const char *unfit = unfit_for_calls(options);
	if (calls->detail || calls->as_trace || calls->with_histogram || options->by)
		return error_new(
			"--diff compares call timings by function, so it takes --calls, but no other view of calls and no --by");
	options->compares = true;
	return unfit ? error_new("--diff --calls cannot be used with %s", unfit) : NULL;
}

struct error *opreport_options_choose_timed_tree(struct opreport_options *options)
{
	struct calls_request *calls = &options->calls;
	const struct option_check checks[] = {
		{options->query.shown.callers, "--tree=callers (use --callers)"},
		{options->query.selected.focus, "--focus"},
		{options->query.shows_inlines || options->query.hides_kernel,
		 "--inline or --hide-kernel"},
		{options->query.selected.hides_runtime, "--hide-runtime"},
		{options->by, "--by"},
		{calls->detail || calls->as_trace || calls->with_histogram,
		 "another view of calls"},
	};
	const char *unfit = first_unfit(checks, ARRAY_LENGTH(checks));
	calls->is_wanted = calls->as_tree = true;
	/* A rare callee is as likely to be wanted as a slow one. */
	if (!options->has_threshold)
		options->query.shown.threshold = 0;
	return unfit ? error_new("the tree of timed calls cannot be used with %s", unfit) : NULL;
}

static struct error *set_up_calls(struct opreport_options *options)
{
	if (options->compares || has_braces(options->operands))
		return set_up_call_comparison(options);
	if (options->compared.given)
		return error_new("%s needs --diff OLD NEW", options->compared.given);
	TRY(query_finish(&options->query, options->operands));
	if (options->view == VIEW_TREE)
		TRY(opreport_options_choose_timed_tree(options));
	const char *unfit = unfit_for_calls(options);
	if (unfit)
		return error_new("a view of calls cannot be used with %s", unfit);
	struct error *error =
		options->by ? parse_call_keys_and_labels(options->by, &options->query.spec.strings,
							 &options->calls.keys,
							 options->query.selected.call_labels)
			    : NULL;
	return error ? error_wrap(error, "--by") : NULL;
}

struct error *opreport_options_validate(struct opreport_options *options)
{
	struct view_options *shown = &options->query.shown;
	struct selection_options *selected = &options->query.selected;
	if (options->calls.is_wanted)
		return set_up_calls(options);
	options->may_compare_calls = !options->by && !unfit_for_calls(options);
	struct error *error =
		options->by ? by_parse(options->by, &options->query.spec.strings, shown) : NULL;
	if (error)
		return error_wrap(error, "--by");
	if (shown->inclusive && (options->view == VIEW_SUMMARY || options->view == VIEW_SYMBOLS))
		options->view = VIEW_INCLUSIVE;
	if (options->compares || has_braces(options->operands))
		TRY(set_up_comparison(options));
	else if (options->compared.given)
		return error_new("%s needs --diff OLD NEW", options->compared.given);
	else
		TRY(query_finish(&options->query, options->operands));
	if (options->as_xml)
		TRY(set_up_xml(options));
	if (options->view == VIEW_BRANCHES)
		return set_up_branches(options);
	TRY(check_combination(options));
	if (options->view == VIEW_SHARING)
		TRY(set_up_sharing(options));
	TRY(options->view == VIEW_TIMELINE ? set_up_timeline(options) : set_up_step(options));
	if (options->view == VIEW_TREE) {
		shown->inclusive = true;
		if (!options->has_threshold)
			shown->threshold = DEFAULT_TREE_THRESHOLD;
	}
	/* A comparison needs the other functions to tell the machine's speed. */
	selected->lists_choose_rows =
		options->view == VIEW_CALLGRAPH || options->view == VIEW_INCLUSIVE ||
		(options->view == VIEW_SYMBOLS && options->compares && !options->is_differential);
	shown->merge_libraries = selected->merged & BY_APP;
	if (options->view == VIEW_INFO || shown->ratio) {
		selected->merged |= BY_CPU | BY_THREAD | BY_PID;
		selected->needed |= BY_OFF_CPU;
	}
	if (options->view == VIEW_MODULES && !options->compares)
		selected->needed |= BY_LABELS; /* for the interrupt context */
	by_prepare_selection(shown, selected);
	if (options->view == VIEW_WAITS)
		wait_rows_prepare_selection(selected);
	return NULL;
}
