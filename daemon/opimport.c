/* opimport: makes a profile of perf's or OProfile's recording, or of several of ours. */
#include <signal.h>

#include "daemon/import/merge_import.h"
#include "daemon/import/oprofile_import.h"
#include "daemon/import/perf_header.h"
#include "daemon/import/perf_import.h"
#include "daemon/records/run_description.h"
#include "lib/base/parse.h"
#include "lib/cli/cli.h"

enum {
	OPTION_DB = CLI_LONG_ONLY,
	OPTION_IMAGE_PATH,
	OPTION_ROOT,
	OPTION_JIT,
	OPTION_NO_LINES,
	OPTION_FROM_SESSION,
	OPTION_RESOLUTION,
	OPTION_KEYS,
	OPTION_WEIGHT,
};

static const struct cli_option option_table[] = {
	{.help = "What to read"},
	{OPTION_FROM_SESSION, "from-session", "NAME", "of OProfile's sessions (default: current)"},
	{OPTION_KEYS, "keys", "FIELD,...",
	 "keep only these fields of tracepoints\n(default: all but pointers and arrays)"},
	{OPTION_WEIGHT, "weight", "FIELD",
	 "add up this field of tracepoints; for loads and\nstores, latency (the default) or period"},
	{.help = "Where to write"},
	{'d', "session-dir", "DIR", "write DIR/current.db (default: oprofile_data)"},
	{OPTION_DB, "db", "FILE", "write this file instead"},
	{'a', "append", NULL, "add to the profile that is there"},
	{OPTION_RESOLUTION, "resolution", "TIME",
	 "of the times of perf's samples (default: 100us)"},
	{.help = "Where to find names"},
	{'k', "vmlinux", "FILE", "the recorded kernel's ELF file"},
	{OPTION_IMAGE_PATH, "image-path", "DIR,...", "also look here for binaries and debug files"},
	{OPTION_ROOT, "root", "DIR", "the recorded machine's files are under DIR"},
	{OPTION_JIT, "jit", "FILE,...", "perf maps and jitdumps, or folders that have them"},
	{OPTION_NO_LINES, "no-lines", NULL, "do not store source lines"},
	{.help = "Other"},
	{'q', "quiet", NULL, "print only warnings and errors"},
};

struct options {
	struct import_options import;
	const char *image_path, *session;
	struct path vmlinux, root, cache;
};

static void options_deinit(struct options *options)
{
	finder_deinit(&options->import.finder);
	jit_sources_deinit(&options->import.jit);
}

static struct error *on_option(void *context, int id, const char *value)
{
	struct options *all = context;
	struct import_options *options = &all->import;
	switch (id) {
	case 'd':
		return parse_path(value, &options->output.session_dir);
	case OPTION_DB:
		return parse_path(value, &options->output.database);
	case OPTION_FROM_SESSION:
		return parse_path(value, &all->session);
	case OPTION_KEYS:
		options->keys = value;
		return NULL;
	case OPTION_WEIGHT:
		options->weight = value;
		return NULL;
	case OPTION_IMAGE_PATH:
		return parse_path(value, &all->image_path);
	case OPTION_JIT:
		return jit_sources_add(&options->jit, value);
	case OPTION_RESOLUTION:
		options->has_resolution = true;
		return parse_resolution(value, &options->resolution);
	case 'k':
		all->vmlinux = path_absolute(value);
		options->finder.vmlinux = all->vmlinux.text;
		return NULL;
	case OPTION_ROOT:
		all->root = path_absolute(value);
		options->finder.root = all->root.text;
		return access(value, X_OK) ? error_os(errno, "cannot search %s", value) : NULL;
	default:
		break;
	}
	options->output.append |= id == 'a';
	options->skip_lines |= id == OPTION_NO_LINES;
	options->quiet |= id == 'q';
	options->output.quiet |= id == 'q';
	return NULL;
}

static const struct cli_command opimport = {
	.name = OPIMPORT,
	.usage = OPIMPORT " [OPTION]... FILE|FOLDER\n"
			  "       " OPIMPORT " [OPTION]... DATABASE|FOLDER...",
	.summary = "Makes a profile of what 'perf record' wrote. A FILE of - is standard input.\n"
		   "A FOLDER is OProfile's: a session folder, one session in it, or an archive.\n"
		   "Databases of oplite's own, or folders of them, are merged into one.",
	.epilogue = "Examples:\n"
		    "  " OPIMPORT " perf.data; " OPREPORT " -l\n"
		    "  perf record -g --buildid-mmap -o - make | " OPIMPORT " - --db make.db\n"
		    "  " OPIMPORT " /var/lib/oprofile --from-session previous --db old.db\n"
		    "  " OPIMPORT " web1.db web2.db --db all.db; " OPREPORT " all.db --by=host",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.on_option = on_option,
};

static struct error *complete(struct options *all, char **operands)
{
	struct import_options *options = &all->import;
	if (!operands[0])
		return error_new("name one file to import, such as perf.data; see " OPIMPORT
				 " --help");
	if (options->output.database && options->output.session_dir)
		return error_new("--db and --session-dir both say where to write; choose one");
	if (!strcmp(operands[0], "-") && isatty(STDIN_FILENO))
		return error_new("standard input is a terminal; name a file, or pipe one in");
	options->finder.sink = &cli_sink;
	const char *home = getenv("HOME");
	all->cache = path_format("%s/.debug", or_empty(home));
	options->cache = home ? all->cache.text : NULL;
	if (starts_with(operands[0], "archive:") && access(operands[0], F_OK))
		operands[0] += strlen("archive:");
	if (!options->finder.root && oprofile_is_archive(operands[0])) {
		all->root = path_absolute(operands[0]);
		TRY(finder_set_archive(&options->finder, all->root.text));
	}
	return all->image_path ? finder_set_folders(&options->finder, all->image_path) : NULL;
}

static void do_nothing(int signal)
{
	(void)signal;
}

static struct error *import_path(struct import_options *options, const char *path,
				 const char *session)
{
	bool is_stdin = !strcmp(path, "-");
	options->name = is_stdin ? "standard input" : path;
	FILE *opened CLEANUP(fclose) = is_stdin ? NULL : fopen(path, "re");
	FILE *input = is_stdin ? stdin : opened;
	struct stat status;
	if (!input || fstat(fileno(input), &status))
		return error_os(errno, "cannot open %s", path);
	if (S_ISDIR(status.st_mode) && options->has_resolution)
		return error_new("--resolution is for perf's recordings; OProfile kept no times");
	if (S_ISDIR(status.st_mode) && oprofile_has_samples(path))
		return oprofile_import(options, path, session);
	if (S_ISDIR(status.st_mode))
		return error_new(
			"%s is a folder without OProfile's samples; if 'perf record --threads' "
			"wrote its files, " PERF_JOIN_REMEDY,
			path);
	if (session)
		return error_new("--from-session is for a folder of OProfile's, and %s is a file",
				 options->name);
	/* The first Ctrl-C is for the perf that writes the pipe, whose end we wait for. */
	struct sigaction once = {.sa_handler = do_nothing, .sa_flags = SA_RESTART | SA_RESETHAND};
	if (S_ISFIFO(status.st_mode))
		sigaction(SIGINT, &once, NULL);
	return perf_import(options, input);
}

static struct error *import_all(struct options *all, char **operands)
{
	struct import_options *options = &all->import;
	bool merges = false;
	for (char **path = operands; *path; path++)
		merges = merges || is_mergeable(*path);
	if ((options->keys || options->weight) && (merges || oprofile_has_samples(operands[0])))
		return error_new(
			"--keys and --weight are for a perf.data, as only that holds every field");
	if (options->jit.all.count && (merges || oprofile_has_samples(operands[0])))
		return error_new(
			"--jit is for a perf.data, as only that holds every process's addresses");
	if (!operands[1] && (!merges || oprofile_has_samples(operands[0])))
		return import_path(options, operands[0], all->session);
	if (!merges)
		return error_new("name one file to import, such as perf.data; only oplite's own "
				 "databases can be given several at once");
	if (all->session || all->image_path || *all->vmlinux.text || *all->root.text ||
	    options->skip_lines)
		return error_new(
			"a merge keeps the names and lines that are stored, and takes only "
			"options for where to write; a report can improve the names");
	if (options->has_resolution)
		return error_new(
			"a merge keeps each run's times as they are; leave out --resolution");
	return merge_import(&options->output, operands, options->quiet);
}

int main(int argc, char **argv)
{
	struct options options DEINIT(options_deinit) = {0};
	struct cli_result parsed;
	struct error *error = cli_parse(&opimport, argc, argv, &options, &parsed);
	if (!error && !parsed.answered)
		error = complete(&options, parsed.operands);
	if (!error && !parsed.answered)
		error = import_all(&options, parsed.operands);
	return cli_exit_status(error, EXIT_FAILURE);
}
