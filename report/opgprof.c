/* opgprof: writes one image's profile as a gmon.out. */
#include "lib/base/parse.h"
#include "report/annotate/image_code.h"
#include "report/common/columns.h"
#include "report/common/quality_warnings.h"
#include "report/common/query.h"
#include "report/common/scope.h"
#include "report/export/gmon.h"

enum {
	OPTION_CLONES = QUERY_OPTIONS_END
};

struct opgprof_options {
	struct query query;
	bool keeps_clones;
};

static void opgprof_options_deinit(struct opgprof_options *options)
{
	query_deinit(&options->query);
}

static const struct cli_option option_table[] = {
	{.help = "Output"},
	{'o', "output-filename", "FILE", "write to FILE (default: gmon.out)"},
	{'t', "threshold", "PERCENT", "leave out the samples of functions below this share"},
	{OPTION_CLONES, "clones", NULL, "keep f.cold, f.isra.0 and the like apart, for gprof -S"},
	QUERY_SAMPLE_OPTIONS,
	QUERY_NAME_OPTIONS,
};

static struct error *on_option(void *context, int id, const char *value)
{
	struct opgprof_options *options = context;
	struct query *query = &options->query;
	options->keeps_clones |= id == OPTION_CLONES;
	return id == 't' ? parse_percent(value, &query->shown.threshold)
			 : query_on_option(query, id, value);
}

static const struct cli_command opgprof = {
	.name = OPGPROF,
	.usage = OPGPROF " [OPTION]... [SPECIFICATION]...",
	.summary = "Writes the profile of one program or library as a gmon.out, for gprof.",
	.epilogue = "A specification chooses samples as in " OPREPORT ".\n\n"
		    "Example:\n"
		    "  " OPGPROF " ./server && gprof ./server gmon.out",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.on_option = on_option,
};

/* How strongly the specification points at an image: by its name, or as an application's own. */
static int claim_of(const struct call_graph *graph, const struct table *programs, row_id id)
{
	const struct profile *profile = graph->selection->profile;
	const struct profile_spec *spec = graph->selection->options->spec;
	const struct image *image = &profile->images.items[id];
	unsigned matches = spec_match_image(spec, image);
	if (matches & MATCHES_EXCLUDED)
		return 0;
	if ((spec->either_images.count && (matches & MATCHES_EITHER)) ||
	    (spec->images.count && (matches & MATCHES_OWN_LIST)))
		return 3;
	return table_find(programs, &image->path) ? 2 : 1;
}

static struct error *choose_image(const struct call_graph *graph, row_id *chosen)
{
	const struct profile *profile = graph->selection->profile;
	bool *is_seen CLEANUP(free) = calloc(profile->images.count, sizeof(bool));
	TRY_ALLOC(is_seen);
	for (uint32_t i = 0; i < graph->functions.count; i++)
		is_seen[graph_function_at(graph, i)->key.image] = true;
	struct text names DEINIT(text_deinit) = {0};
	struct table programs DEINIT(table_deinit) = SET_OF(const char *);
	profile_for_each(app, &profile->apps)
		TRY_ALLOC(table_upsert(&programs, &app->path, NULL));
	int best = 0, rivals = 0;
	for (row_id id = 1; id < profile->images.count; id++) {
		int claim = is_seen[id] ? claim_of(graph, &programs, id) : 0;
		if (claim > best) {
			best = claim;
			*chosen = id;
			names.length = 0;
			rivals = 0;
		}
		if (claim && claim == best && rivals++ < 8)
			text_add_item(&names, ", ", profile->images.items[id].path);
	}
	if (!best)
		return error_new(
			"no sample or call of a function is selected, so there is nothing to write");
	return rivals == 1
		       ? NULL
		       : error_new(
				 "a gmon.out holds one program or library, and here are %s%s; name one",
				 text_string(&names), rivals > 8 ? " and more" : "");
}

/* gprof reads the numbers as wide as its binary's addresses, and in its byte order. */
static struct error *describe_binary(struct query *query, const struct profile *profile,
				     struct gmon *gmon, struct binary **opened)
{
	const struct image *image = &profile->images.items[gmon->image];
	if (image->kind == IMAGE_MODULE)
		return error_new(
			"gprof cannot tell a module's sections apart, and would give wrong "
			"names; use " OPEXPORT " --format=callgrind");
	struct error *problem CLEANUP(error_free) =
		image_code_open(profile, gmon->image, &query->finder, opened);
	struct binary *binary = *opened;
	if (problem &&
	    (problem->errnum != ENOENT || image->kind != IMAGE_FILE || image->file_offsets))
		return TAKE(problem);
	if (problem)
		cli_say("warning: %s. It is taken to be a 64-bit file", problem->message);
	gmon->symbols = binary ? &binary->symbols : NULL;
	gmon->base = binary ? binary->text_start : 0;
	gmon->is_64_bit = !binary || binary_code(binary).is_64_bit;
	gmon->is_big_endian = binary && binary_code(binary).is_big_endian;
	if (binary && image->kind == IMAGE_KERNEL)
		cli_say("gprof is very slow on a vmlinux, unless its -S names a list from nm -n; for that, add --clones");
	if (binary && !binary_code(binary).has_symtab)
		cli_say("warning: %s is stripped, and gprof needs its symbols%s%s", binary->path,
			binary->debug_path ? "; give it " : "", or_empty(binary->debug_path));
	return NULL;
}

static struct error *write_out(const struct query *query, const struct gmon *gmon)
{
	FILE *out;
	TRY(query_open_output(query, &out));
	struct error *error = NULL;
	if (isatty(fileno(out)))
		error = error_new(
			"a gmon.out is binary, and this is a terminal; name a file with -o");
	else
		gmon_write(gmon, out);
	TRY(error_first(error, cli_close_output(out, query->output_file)));
	if (gmon->has_true_counts && gmon->has_sample_counts)
		cli_say("the calls are true counts for the functions that were probed, and samples for the others");
	return NULL;
}

static struct error *run(struct opgprof_options *options)
{
	struct query *query = &options->query;
	struct profile profile DEINIT(profile_deinit) = {0};
	struct selection selection DEINIT(selection_deinit) = {0};
	query->selected.merged = BY_CPU | BY_THREAD | BY_PID | BY_FREQUENCY;
	query->selected.needed = BY_OFF_CPU;
	TRY(query_load(query, NEED_FUNCTIONS, &profile));
	TRY(selection_make(&profile, &query->selected, &selection));
	profile_release_files(&profile);
	if (!selection.groups.count && profile.timings.count <= 1) {
		TRY(check_symbol_lists(&selection));
		TRY(query_explain_emptiness(query, &selection));
	}
	TRY(check_one_event(&selection, "a gmon.out"));
	struct call_graph graph DEINIT(call_graph_deinit) = CALL_GRAPH_OF(&selection);
	TRY(call_graph_build(&graph, true));
	TRY(call_graph_add_arcs(&graph));
	struct gmon gmon DEINIT(gmon_deinit) = {.threshold = query->shown.threshold,
						.keeps_clones = options->keeps_clones};
	struct binary *binary CLEANUP(binary_close) = NULL;
	TRY(choose_image(&graph, &gmon.image));
	TRY(describe_binary(query, &profile, &gmon, &binary));
	TRY(gmon_fill(&gmon, &graph));
	TRY(quality_warn(&selection, false, false));
	scope_describe(&profile, &query->selected, RUNS_OF_SAMPLES | RUNS_OF_CALLS, NULL);
	scope_describe_multiplexing(&selection, false, NULL);
	if (gmon.orphaned)
		cli_say("warning: left out %s sample%s in clones such as %s, which gprof would give to a neighbouring function; to see them, add --clones, and give gprof -S a list from nm -n",
			group_digits(gmon.orphaned).text, plural(gmon.orphaned),
			profile.symbols.items[gmon.orphan].name);
	if (gmon.unnamed)
		cli_say("warning: left out %s sample%s in code with no name, which gprof would give to a neighbouring function",
			group_digits(gmon.unnamed).text, plural(gmon.unnamed));
	return write_out(query, &gmon);
}

static struct error *parse_and_run(int argc, char **argv)
{
	struct opgprof_options options DEINIT(opgprof_options_deinit) = {.query.output_file =
										 "gmon.out"};
	query_init(&options.query);
	struct cli_result parsed;
	TRY(cli_parse(&opgprof, argc, argv, &options, &parsed));
	if (parsed.answered)
		return NULL;
	TRY(query_finish(&options.query, parsed.operands));
	return run(&options);
}

int main(int argc, char **argv)
{
	return cli_exit_status(parse_and_run(argc, argv), 1);
}
