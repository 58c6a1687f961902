#include "report/options/opreport_options.h"

#include "lib/base/metric.h"
#include "lib/base/parse.h"
#include "lib/cli/cli.h"
#include "report/common/columns.h"

enum {
	DEFAULT_TOP = 5
};

enum {
	OPTION_MODULES = QUERY_OPTIONS_END,
	OPTION_INCLUSIVE,
	OPTION_TREE,
	OPTION_WAITS,
	OPTION_BRANCHES,
	OPTION_BY,
	OPTION_TIMELINE,
	OPTION_SHARING,
	OPTION_STEP,
	OPTION_INFO,
	OPTION_SESSIONS,
	OPTION_FORMAT,
	OPTION_TOP,
	OPTION_RATIO,
	OPTION_METRIC,
	OPTION_DIFF,
	OPTION_FAIL_ABOVE,
	COMPARISON_OPTIONS_START,
	CALL_OPTIONS_START = COMPARISON_OPTIONS_START + COMPARISON_OPTION_COUNT
};

static const struct cli_option option_table[] = {
	{.help = "Views (default: samples by application and image)"},
	{'l', "symbols", NULL, "by function"},
	{'d', "details", NULL, "by function, and then by address"},
	{'c', "callgraph", NULL, "by function, with its callers and callees"},
	{OPTION_INCLUSIVE, "inclusive", NULL,
	 "by function, with all that it calls; or with --modules"},
	{OPTION_TREE, "tree", "[=callers]", "the tree of calls, from the top or from the bottom"},
	{OPTION_WAITS, "waits", NULL, "where threads were blocked or runnable, and who woke them"},
	{OPTION_BRANCHES, "branches", "[=count|mispredicted|cycles]",
	 "the taken branches, in this order"},
	{OPTION_MODULES, "modules", NULL, "by kernel module, with its functions and processes"},
	{OPTION_BY, "by", "KEY,...",
	 "by any of app, image, module, symbol, file, line,\npid, thread, comm, cpu, core, cgroup, mode, time, host,\nstate, waker, context, data, level, or any other label"},
	{OPTION_SHARING, "sharing", NULL, "the cache lines that CPUs fight over, and why"},
	{OPTION_TIMELINE, "timeline", NULL, "each thread's phases, with their call paths"},
	{OPTION_STEP, "step", "TIME", "a row of --by=time, or the shortest phase of --timeline"},
	{OPTION_INFO, "info", NULL, "what was recorded, and how far to trust it"},
	{OPTION_SESSIONS, "sessions", NULL, "the session folder's recordings, for session:NAME"},
	CALL_OPTIONS(CALL_OPTIONS_START),
	{.help = "Comparing"},
	{OPTION_DIFF, "diff", NULL,
	 "what changed from OLD to NEW: by function, or with\n--inclusive, --tree, --modules, --by or --calls"},
	{OPTION_FAIL_ABOVE, "fail-above", "PERCENT",
	 "exit with 2 if a marked row grew by more, and with 3\nif one command failed or there are too few samples"},
	COMPARISON_OPTIONS(COMPARISON_OPTIONS_START),
	QUERY_SAMPLE_OPTIONS,
	{'m', "merge", "LIST", "join cpu, tid, tgid, unitmask, lib or all"},
	{.help = "Columns and rows"},
	{'g', "debug-info", NULL, "add the source file and line"},
	{'w', "show-address", NULL, "add the address"},
	{'a', "accumulated", NULL, "add running totals"},
	{OPTION_RATIO, "ratio", "A/B", "add events A per event B, as in instructions/cycles"},
	{OPTION_METRIC, "metric", "NAME=EXPR",
	 "add a column, as in mpki=1000*cache-misses/instructions"},
	{'t', "threshold", "PERCENT", "hide rows below this share (--tree: 0.5)"},
	{OPTION_TOP, "top", "N",
	 "rows under each module (default: 5; 0 for all),\nthreads of --timeline, or lines of --sharing"},
	{'s', "sort", "KEY,...", "sample, image, app-name, symbol, debug or vma"},
	{'r', "reverse-sort", NULL, "reverse the order"},
	{'%', "global-percent", NULL, "nested rows are shares of the whole"},
	QUERY_LABEL_OPTIONS,
	{.help = "Output"},
	{OPTION_FORMAT, "format", "FORMAT", "text, csv or json"},
	{'X', "xml", NULL, "OProfile's XML, of -l, -d or -c"},
	{'n', "no-header", NULL, "leave out the header and the column titles"},
	{'o', "output-file", "FILE", "write to FILE"},
	QUERY_NAME_OPTIONS,
};

void opreport_options_deinit(struct opreport_options *options)
{
	query_deinit(&options->query);
	text_deinit(&options->xml.title);
	text_deinit(&options->metrics);
}

static struct error *set_view(struct opreport_options *options, enum view view)
{
	/* OProfile's -c implies -l, so the two are often given together. */
	if (options->view == VIEW_CALLGRAPH && view == VIEW_SYMBOLS)
		return NULL;
	bool refines = options->view == VIEW_SYMBOLS && view == VIEW_CALLGRAPH;
	if (options->view != VIEW_SUMMARY && options->view != view && !refines)
		return error_new(
			"choose one view of -l, -c, --tree, --waits, --modules, --by, --timeline, "
			"--branches, --sharing and --info");
	options->view = view;
	return NULL;
}

/* The keys that are not named break ties, in their usual order. */
struct error *parse_sort(const char *text, struct view_options *options)
{
	static const char *const names[] = {"sample", "image", "app-name", "symbol",
					    "debug",  "vma",   NULL};
	int_list keys CLEANUP_VECTOR = {0};
	TRY(parse_choices(text, names, "sort key", &keys));
	size_t count = 0;
	vector_for_each(key, &keys)
		options->sort[count++] = (enum sort_key)(*key);
	for (int key = 0; key < SORT_KEYS; key++) {
		if (!int_list_contains(&keys, key))
			options->sort[count++] = (enum sort_key)key;
	}
	return NULL;
}

static struct error *parse_tree(const char *text, bool *callers)
{
	int index = 0;
	if (*text)
		TRY(parse_choice(text, (const char *const[]){"callees", "callers", NULL},
				 "direction", &index));
	*callers = index;
	return NULL;
}

static struct error *parse_branch_order(const char *text, enum branch_order *order)
{
	int index = 0;
	if (*text)
		TRY(parse_choice(text,
				 (const char *const[]){"count", "mispredicted", "cycles", NULL},
				 "order", &index));
	*order = (enum branch_order)index;
	return NULL;
}

static void set_flags(struct view_options *shown, int id)
{
	shown->details |= id == 'd';
	shown->show_addresses |= id == 'd' || id == 'w';
	shown->show_lines |= id == 'g';
	shown->accumulate |= id == 'a';
	shown->reverse |= id == 'r';
	shown->global_percent |= id == '%';
	shown->inclusive |= id == OPTION_INCLUSIVE;
	shown->no_header |= id == 'n';
}

static struct error *on_option(void *context, int id, const char *value)
{
	struct opreport_options *options = context;
	struct view_options *shown = &options->query.shown;
	set_flags(shown, id);
	switch (id) {
	case 'l':
	case 'd':
		return set_view(options, VIEW_SYMBOLS);
	case 'c':
		return set_view(options, VIEW_CALLGRAPH);
	case OPTION_TREE:
		TRY(parse_tree(value, &shown->callers));
		return set_view(options, VIEW_TREE);
	case 'm':
		options->xml.merge = value;
		return parse_merge(value, &options->query.selected.merged);
	case OPTION_WAITS:
		return set_view(options, VIEW_WAITS);
	case OPTION_BRANCHES:
		TRY(parse_branch_order(value, &shown->branch_order));
		return set_view(options, VIEW_BRANCHES);
	case OPTION_MODULES:
		return set_view(options, VIEW_MODULES);
	case OPTION_INFO:
		return set_view(options, VIEW_INFO);
	case OPTION_SESSIONS:
		options->lists_sessions = true;
		return set_view(options, VIEW_INFO);
	case OPTION_BY:
		options->by = value;
		return set_view(options, VIEW_BY);
	case OPTION_SHARING:
		return set_view(options, VIEW_SHARING);
	case OPTION_TIMELINE:
		return set_view(options, VIEW_TIMELINE);
	case OPTION_STEP:
		return parse_positive_duration(value, &shown->step);
	case 't':
		options->has_threshold = true;
		return parse_percent(value, &shown->threshold);
	case OPTION_TOP:
		options->has_top = true;
		return parse_in_range(value, 0, UINT32_MAX, &shown->top);
	case 's':
		options->has_sort = true;
		return parse_sort(value, shown);
	case OPTION_FORMAT:
		return parse_output_format(value, &shown->format);
	case OPTION_RATIO:
		shown->ratio = value;
		return NULL;
	case OPTION_METRIC:
		TRY(metric_option_add(&options->metrics, value));
		shown->metrics = options->metrics.data;
		return NULL;
	case OPTION_DIFF:
		options->compares = true;
		return NULL;
	case OPTION_FAIL_ABOVE:
		options->compared.given = "--fail-above";
		return parse_growth(value, &options->diff.fail_above);
	case 'X':
		options->as_xml = true;
		return NULL;
	default:
		if (id >= CALL_OPTIONS_START)
			return calls_on_option(&options->calls,
					       (enum call_option)(id - CALL_OPTIONS_START));
		if (id >= COMPARISON_OPTIONS_START)
			return comparison_on_option(
				&options->compared,
				(enum comparison_option)(id - COMPARISON_OPTIONS_START), value);
		return query_on_option(&options->query, id, value);
	}
}

static const struct cli_hint perf_options[] = {
	{"--stdio", "reports are always plain text, so leave it out; -l lists the functions"},
	{"--tui", "the browser is " OPTOP},
	{"--input", "name the profile with no option, or with --db"},
	{"--children", "write --inclusive"},
	{"--no-children", "write -l"},
	{"--call-graph", "write --tree, --tree=callers or -c"},
	{"--branch-stack", "write --branches"},
	{"--hierarchy", "write --tree, or --by=app,image,symbol"},
	{"--percent-limit", "write -t PERCENT"},
	{"--header", "write --info"},
	{"--header-only", "write --info"},
	{"--comms", "write image:PROGRAM"},
	{"--dsos", "write lib-image:FILE"},
	{"--pid", "write tgid:PID"},
	{"--tid", "write tid:TID"},
	{"--cpu", "write cpu:LIST"},
	{"--time", "write --from TIME --to TIME"},
	{"--field-separator", "write --format=csv"},
	{"--symfs", "write --root DIR"},
	{0},
};

static const struct cli_command opreport = {
	.name = OPREPORT,
	.usage = OPREPORT " [OPTION]... [SPECIFICATION]...\n"
			  "       " OPREPORT " --diff [OPTION]... [OLD [NEW]] [SPECIFICATION]...",
	.summary = "Shows where a profile's samples fell.",
	.epilogue = "A specification is a database, a program or library, or one of session:NAME,\n"
		    "image:APP, lib-image:IMAGE, image-exclude:IMAGE, event:NAME, count:N,\n"
		    "unit-mask:N, host:LIST, cpu:LIST, tid:LIST, tgid:LIST, comm:LIST, mode:LIST\n"
		    "and LABEL:LIST.\n\n"
		    "Examples:\n"
		    "  " OPREPORT " -l -t 1\n"
		    "  " OPREPORT " --tree --inline --focus parse_row\n"
		    "  " OPREPORT " --modules --from 10s --to 20s\n"
		    "  " OPREPORT " --by=cgroup,symbol --format=csv saved.db\n"
		    "  " OPREPORT " --diff before.db after.db --fail-above 10",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.hints = perf_options,
	.on_option = on_option,
};

struct error *opreport_options_parse(struct opreport_options *options, int argc, char **argv)
{
	struct view_options *shown = &options->query.shown;
	query_init(&options->query);
	shown->top = DEFAULT_TOP;
	options->compared = DEFAULT_COMPARISON_OPTIONS;
	options->diff.fail_above = -1;
	TRY(parse_sort("", shown));
	/* Saved first, because getopt_long permutes argv. */
	text_add(&options->xml.title, "opreport");
	for (int i = 1; i < argc; i++)
		text_add_item(&options->xml.title, " ", argv[i]);
	TRY(text_check(&options->xml.title));
	struct cli_result parsed;
	TRY(cli_parse(&opreport, argc, argv, options, &parsed));
	options->answered = parsed.answered;
	if (parsed.answered)
		return NULL;
	options->operands = parsed.operands;
	return opreport_options_validate(options);
}
