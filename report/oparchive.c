/* oparchive: gathers a profile and its files in a folder that can be read anywhere. */
#include "lib/base/parse.h"
#include "report/archive/gather.h"
#include "report/common/query.h"

enum {
	OPTION_SOURCES = QUERY_OPTIONS_END
};

struct oparchive_options {
	struct query query;
	const char *folder;
	bool lists_only, with_sources;
};

static void oparchive_options_deinit(struct oparchive_options *options)
{
	query_deinit(&options->query);
}

static const struct cli_option option_table[] = {
	{.help = "Output"},
	{'o', "output-directory", "DIR", "the archive; it is created, or added to"},
	{'l', "list-files", NULL, "only list the files that would be copied"},
	{OPTION_SOURCES, "sources", NULL, "copy the sampled source files too"},
	{.help = "Which profile"},
	{OPTION_SESSION_DIR, "session-dir", "DIR", "read DIR/current.db (default: oprofile_data)"},
	{OPTION_DB, "db", "FILE", "read this file instead"},
	{'x', "exclude-dependent", NULL, "no libraries, kernel or modules"},
	QUERY_NAME_OPTIONS,
};

static struct error *on_option(void *context, int id, const char *value)
{
	struct oparchive_options *options = context;
	options->lists_only |= id == 'l';
	options->with_sources |= id == OPTION_SOURCES;
	return id == 'o' ? parse_path(value, &options->folder)
			 : query_on_option(&options->query, id, value);
}

static const struct cli_command oparchive = {
	.name = OPARCHIVE,
	.usage = OPARCHIVE " -o DIR [OPTION]... [SPECIFICATION]...",
	.summary = "Gathers a profile with its binaries and debug files, to be read anywhere.",
	.epilogue = "A specification, as in " OPREPORT
		    ", chooses sessions and binaries. Each session is\n"
		    "copied whole.\n\n"
		    "Examples:\n"
		    "  " OPARCHIVE " -o saved --sources; " OPANNOTATE " --source archive:saved\n"
		    "  " OPARCHIVE " -o saved --vmlinux vmlinux session:previous,current",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.on_option = on_option,
};

static struct error *write_archive(struct gathering job, const char *folder)
{
	struct archive_folder archive DEINIT(archive_folder_close) = {0};
	TRY(archive_folder_open(&archive, folder));
	job.archive = &archive;
	TRY(gather(&job));
	status_line_clear(&archive.status);
	struct text word DEINIT(text_deinit) = {0};
	text_add_shell_word(&word, path_format("archive:%s", folder).text);
	cli_say("copied %s file%s, %s; read with " OPREPORT " %s", group_digits(archive.files).text,
		plural(archive.files), format_size(archive.bytes).text, text_string(&word));
	return NULL;
}

static struct error *run(struct oparchive_options *options)
{
	struct query *query = &options->query;
	struct profile profile DEINIT(profile_deinit) = {0};
	struct selection selection DEINIT(selection_deinit) = {0};
	query->selected.merged = AXIS_CPU | AXIS_TID | AXIS_PID;
	TRY(query_load(query, NEED_FUNCTIONS, &profile));
	TRY(selection_make(&profile, &query->selected, &selection));
	if (!selection.groups.count && selection.profile_has_samples)
		TRY(query_explain_emptiness(query, &selection));
	struct gathering job = {&profile, &selection, &query->finder, options->with_sources,
				NULL,     NULL};
	if (!options->lists_only)
		return write_archive(job, options->folder);
	TRY(cli_open_output(NULL, &job.out));
	struct error *error = gather(&job);
	return error_first(error, cli_close_output(job.out, NULL));
}

static struct error *parse_and_run(int argc, char **argv)
{
	struct oparchive_options options DEINIT(oparchive_options_deinit) = {0};
	query_init(&options.query);
	struct cli_result parsed;
	TRY(cli_parse(&oparchive, argc, argv, &options, &parsed));
	if (parsed.answered)
		return NULL;
	if (!options.folder && !options.lists_only)
		return error_new("name the archive's folder with -o DIR; see " OPARCHIVE " --help");
	TRY(query_finish(&options.query, parsed.operands));
	return run(&options);
}

int main(int argc, char **argv)
{
	return cli_exit_status(parse_and_run(argc, argv), 1);
}
