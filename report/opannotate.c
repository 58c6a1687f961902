/* opannotate: shows source or assembly, with the samples of each line. */
#include <linux/perf_event.h>

#include "lib/base/confined.h"
#include "lib/base/parse.h"
#include "report/annotate/listing.h"
#include "report/common/columns.h"
#include "report/common/quality_warnings.h"
#include "report/common/query.h"

enum {
	OPTION_HOT = QUERY_OPTIONS_END,
	OPTION_COLOR,
	OPTION_INCLUDE_FILE,
	OPTION_EXCLUDE_FILE,
	OPTION_OBJDUMP_PARAMS
};

enum colouring {
	COLOUR_AUTO,
	COLOUR_ALWAYS,
	COLOUR_NEVER
};

struct opannotate_options {
	struct query query;
	struct listing_options listed;
	struct text command_line;
	int colouring;
};

static void opannotate_options_deinit(struct opannotate_options *options)
{
	vector_free(&options->listed.objdump_options);
	vector_free(&options->listed.included_files);
	vector_free(&options->listed.excluded_files);
	source_search_deinit(&options->listed.search);
	text_deinit(&options->command_line);
	query_deinit(&options->query);
}

static const struct cli_option option_table[] = {
	{.help = "What to show (one of the first two, or both)"},
	{'s', "source", NULL, "source files"},
	{'a', "assembly", NULL, "functions' instructions"},
	{OPTION_HOT, "hot", "[=PERCENT]", "only the regions around hot lines (default: 1)"},
	{'t', "threshold", "PERCENT", "hide files (with -a, functions) below this share"},
	{OPTION_INCLUDE_FILE, "include-file", "GLOB,...",
	 "only these files, or those in these folders"},
	{OPTION_EXCLUDE_FILE, "exclude-file", "GLOB,...", "not these"},
	{OPTION_OBJDUMP_PARAMS, "objdump-params", "OPTIONS", "more for objdump, such as -Mintel"},
	{'D', "demangle", "HOW", "none, normal or smart"},
	{.help = "Where sources are"},
	{'d', "search-dirs", "DIR,...", "look for each file's path under these"},
	{'b', "base-dirs", "DIR,...", "first take these off the front of the path"},
	{.help = "Output"},
	{'o', "output-dir", "DIR", "write each source file to DIR/its/path"},
	{OPTION_COLOR, "color", "[=auto|always|never]",
	 "colour by heat (default: auto, on a terminal)"},
	QUERY_SAMPLE_OPTIONS,
	{'m', "merge", "LIST", "join cpu, tid, tgid, unitmask or all"},
	QUERY_NAME_OPTIONS,
};

static struct error *set_list(struct opannotate_options *options, const char *text,
			      string_list *list)
{
	list->count = 0;
	return parse_list(&options->query.spec.strings, text, list);
}

static struct error *set_objdump_options(struct opannotate_options *options, const char *text)
{
	struct text list DEINIT(text_deinit) = {0};
	for (; *text; text++)
		text_add_bytes(&list, *text == ' ' ? "," : text, 1);
	TRY(text_check(&list));
	return set_list(options, text_string(&list), &options->listed.objdump_options);
}

static struct error *set_merged(const char *text, unsigned *merged)
{
	TRY(parse_merge(text, merged));
	return *merged != ~0U && (*merged & BY_APP)
		       ? error_new(
				 "libraries are always merged here; choose from cpu, tid, tgid, unitmask, all")
		       : NULL;
}

static struct error *on_option(void *context, int id, const char *value)
{
	struct opannotate_options *options = context;
	struct listing_options *listed = &options->listed;
	switch (id) {
	case OPTION_HOT:
		listed->hot_only = true;
		listed->hot_percent = -1;
		return *value ? parse_percent(value, &listed->hot_percent) : NULL;
	case 't':
		return parse_percent(value, &options->query.shown.threshold);
	case OPTION_INCLUDE_FILE:
		return set_list(options, value, &listed->included_files);
	case OPTION_EXCLUDE_FILE:
		return set_list(options, value, &listed->excluded_files);
	case OPTION_OBJDUMP_PARAMS:
		return set_objdump_options(options, value);
	case 'd':
		return source_search_set_folders(&listed->search, &options->query.spec.strings,
						 value);
	case 'b':
		return source_search_set_prefixes(&listed->search, &options->query.spec.strings,
						  value);
	case 'o':
		return parse_path(value, &listed->output_folder);
	case OPTION_COLOR:
		return parse_choice(*value ? value : "always",
				    (const char *const[]){"auto", "always", "never", NULL},
				    "choice", &options->colouring);
	case 'm':
		return set_merged(value, &options->query.selected.merged);
	default:
		listed->source |= id == 's';
		listed->assembly |= id == 'a';
		return query_on_option(&options->query, id, value);
	}
}

static const struct cli_hint perf_options[] = {
	{"--stdio", "listings are always plain text, so write --assembly or --source"},
	{0},
};

static const struct cli_command opannotate = {
	.name = OPANNOTATE,
	.usage = OPANNOTATE " --source|--assembly [OPTION]... [SPECIFICATION]...",
	.summary = "Shows source or assembly, with the samples of each line.",
	.epilogue = "A specification chooses samples as in " OPREPORT ".\n\n"
		    "Examples:\n"
		    "  " OPANNOTATE " --source --hot\n"
		    "  " OPANNOTATE " -sa -i parse_row ./server\n"
		    "  " OPANNOTATE " -s -b /build/linux -d ~/linux -o annotated vmlinux",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.hints = perf_options,
	.on_option = on_option,
};

static struct error *check_combination(const struct opannotate_options *options)
{
	const struct listing_options *listed = &options->listed;
	if (!listed->source && !listed->assembly)
		return error_new("choose --source, --assembly or both");
	if (listed->assembly && listed->output_folder)
		return error_new(
			"--output-dir is for source files; redirect --assembly with >FILE");
	if (listed->assembly && (listed->included_files.count || listed->excluded_files.count))
		return error_new("--assembly goes by function, not by file; choose with -i or -e");
	if (!listed->assembly && listed->objdump_options.count)
		return error_new("--objdump-params needs --assembly");
	if (listed->search.prefixes.count && !listed->search.folders.count)
		return error_new("--base-dirs needs --search-dirs, to say where the files are now");
	return NULL;
}

/* An optional value cannot follow after a space, and would be taken for an image's name. */
static struct error *check_hot_operand(const struct opannotate_options *options, char **operands)
{
	for (; options->listed.hot_only && options->listed.hot_percent < 0 && *operands;
	     operands++) {
		if (**operands && !(*operands)[strspn(*operands, "0123456789.%")] &&
		    access(*operands, F_OK))
			return error_new("write --hot=%s, with no space", *operands);
	}
	return NULL;
}

static bool wants_colour(const struct opannotate_options *options)
{
	if (options->listed.output_folder)
		return false;
	if (options->colouring != COLOUR_AUTO)
		return options->colouring == COLOUR_ALWAYS;
	return isatty(STDOUT_FILENO) && !*or_empty(getenv("NO_COLOR")) &&
	       !same_text(getenv("TERM"), "dumb");
}

static void warn_of_skid(const struct selection *selection)
{
	vector_for_each(column, &selection->columns) {
		const struct event *event = &selection->profile->events.items[column->key.event];
		if (event->precision || event->is_clock || event->is_off_cpu ||
		    event->type == PERF_TYPE_SOFTWARE || event->type == PERF_TYPE_TRACEPOINT)
			continue;
		cli_say("%s was not sampled precisely, so its samples can lie some instructions "
			"after their cause",
			event->name);
		return;
	}
}

static struct error *list(struct opannotate_options *options, const struct selection *selection)
{
	struct annotation annotation DEINIT(annotation_deinit) = {0};
	TRY(annotation_make(selection, &annotation));
	if (!options->listed.assembly && !annotation.files.rows.count) {
		const struct annotated_image *hottest = annotation.images.order.items[0];
		const struct image *image = &selection->profile->images.items[hottest->key];
		return error_new("no sample has a source line; build %s with -g, name its debug "
				 "data with %s, or use --assembly",
				 image->kind == IMAGE_KERNEL ? "the kernel" : image->name,
				 image->kind == IMAGE_KERNEL ? "--vmlinux" : "--image-path");
	}
	if (options->listed.assembly)
		warn_of_skid(selection);
	else
		quality_warn_of_lines(selection);
	if (options->listed.output_folder)
		TRY(confined_make_root(options->listed.output_folder));
	struct report report DEINIT(report_deinit) = {0};
	TRY(report_init(&report, &options->query.shown, selection));
	report.out = stdout;
	struct branch_notes branches DEINIT(branch_notes_deinit) = {0};
	TRY(branch_notes_make(selection, &branches));
	struct listing listing = {.report = &report,
				  .options = &options->listed,
				  .annotation = &annotation,
				  .branches = &branches,
				  .finder = &options->query.finder};
	struct error *error =
		options->listed.assembly ? list_assembly(&listing) : list_sources(&listing);
	error = error_first(error, cli_close_output(stdout, NULL));
	listing_sum_up_sources(&listing);
	source_proofs_deinit(&listing.proofs);
	return error;
}

static struct error *run(struct opannotate_options *options)
{
	struct query *query = &options->query;
	struct profile profile DEINIT(profile_deinit) = {0};
	struct selection selection DEINIT(selection_deinit) = {0};
	/* Annotation opens the binaries anyway, so it also symbolizes from them. */
	query->finder.looks_again = true;
	query->selected.needed |= BY_OFF_CPU;
	query->selected.wants_branches = true;
	TRY(query_load(query, options->listed.assembly ? NEED_FUNCTIONS : NEED_LINES, &profile));
	TRY(selection_make(&profile, &query->selected, &selection));
	profile_release_files(&profile);
	TRY(check_symbol_lists(&selection));
	if (!selection.groups.count)
		return query_explain_emptiness(query, &selection);
	TRY(check_columns(&selection));
	TRY(quality_warn(&selection, true, query->selected.focus));
	return list(options, &selection);
}

static struct error *parse_and_run(int argc, char **argv)
{
	struct opannotate_options options DEINIT(opannotate_options_deinit) = {0};
	query_init(&options.query);
	for (int i = 0; i < argc; i++)
		text_add(&options.command_line, "%s ", argv[i]);
	TRY(text_check(&options.command_line));
	struct cli_result parsed;
	TRY(cli_parse(&opannotate, argc, argv, &options, &parsed));
	if (parsed.answered)
		return NULL;
	options.listed.source |= options.listed.hot_only && !options.listed.assembly;
	TRY(check_combination(&options));
	TRY(check_hot_operand(&options, parsed.operands));
	TRY(query_finish(&options.query, parsed.operands));
	options.listed.command_line = text_string(&options.command_line);
	options.listed.search.finder = &options.query.finder;
	options.listed.colour = wants_colour(&options);
	return run(&options);
}

int main(int argc, char **argv)
{
	return cli_exit_status(parse_and_run(argc, argv), 1);
}
