#include "lib/cli/cli.h"

#include <getopt.h>
#include <stdarg.h>

#include "config.h"
#include "lib/base/escape.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/cli/status_line.h"

enum {
	HELP_COLUMN = 31,
	ID_HELP = 1000,
	ID_VERSION
};

static const struct cli_option common_options[] = {
	{ID_HELP, "help", NULL, "show this help"},
	{ID_HELP, "usage", NULL, NULL},
	{ID_VERSION, "version", NULL, "show the version"},
};

static bool needs_value(const struct cli_option *option)
{
	return option->argument && *option->argument != '[';
}

static void print_option(const struct cli_option *option, int letter)
{
	if (!option->help)
		return;
	if (!option->name) {
		printf("\n%s:\n", option->help);
		return;
	}
	int width = letter < CLI_LONG_ONLY ? printf("  -%c, ", letter) : printf("      ");
	width += printf("--%s%s%s", option->name, needs_value(option) ? " " : "",
			or_empty(option->argument));
	for (const char *line = option->help; *line; width = 0) {
		int length = (int)strcspn(line, "\n");
		printf("%*s%.*s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", length,
		       line);
		line += length + (line[length] == '\n');
	}
}

static void print_help(const struct cli_command *command)
{
	printf("Usage: %s\n\n%s\n", command->usage, command->summary);
	for (size_t i = 0; i < command->option_count; i++)
		print_option(&command->options[i], command->options[i].id);
	print_option(&common_options[0], 'h');
	print_option(&common_options[2], 'v');
	putchar('\n');
	fputs(or_empty(command->epilogue), stdout);
	printf("%sThe manual page %s(1) has the details.\n", command->epilogue ? "\n\n" : "",
	       command->name);
}

static const struct cli_option *find_option(const struct cli_command *command, int id)
{
	for (size_t i = 0; i < command->option_count; i++) {
		if (command->options[i].name && command->options[i].id == id)
			return &command->options[i];
	}
	return NULL;
}

struct getopt_tables {
	VECTOR(struct option) names;
	struct text letters;
};

static void getopt_tables_deinit(struct getopt_tables *tables)
{
	vector_free(&tables->names);
	text_deinit(&tables->letters);
}

static struct error *add_options(struct getopt_tables *tables, const struct cli_option *options,
				 size_t count)
{
	for (const struct cli_option *option = options; option < options + count; option++) {
		if (!option->name)
			continue;
		int argument = needs_value(option) ? required_argument
			       : option->argument  ? optional_argument
						   : no_argument;
		TRY(vector_push(&tables->names,
				(struct option){option->name, argument, NULL, option->id}));
		if (option->id < CLI_LONG_ONLY)
			text_add(&tables->letters, "%c%s", option->id,
				 needs_value(option) ? ":" : "");
	}
	return NULL;
}

static struct error *unknown_option(const struct cli_command *command, const char *word)
{
	const struct cli_option *known = find_option(command, optopt);
	if (optopt >= ID_HELP)
		known = &common_options[optopt == ID_HELP ? 0 : 2];
	if (known)
		return error_new("--%s takes no value", known->name);
	char short_option[] = {'-', (char)optopt, '\0'};
	if (optopt && optopt < CLI_LONG_ONLY)
		word = short_option;
	int length = (int)strcspn(word, "=");
	for (const struct cli_hint *hint = command->hints; hint && hint->option; hint++) {
		if (strlen(hint->option) == (size_t)length && starts_with(word, hint->option))
			return error_new("%s is perf's option; here, %s", hint->option,
					 hint->advice);
	}
	struct text matches DEINIT(text_deinit) = {0};
	size_t own = command->option_count;
	for (size_t i = 0; i < own + ARRAY_LENGTH(common_options) && length > 2; i++) {
		const char *name =
			i < own ? command->options[i].name : common_options[i - own].name;
		if (name && !strncmp(name, word + 2, (size_t)length - 2))
			text_add(&matches, "%s--%s", matches.length ? " or " : "", name);
	}
	if (matches.length)
		return error_new("%.*s could mean %s", length, word, matches.data);
	return error_new("unknown option %.*s; see %s --help", length, word, command->name);
}

/* A shell expands ~ only at the start of a word, so not in --option=~/x. */
static struct error *check_expanded(const struct cli_option *option, const char *value)
{
	if (*value != '~' ||
	    !(same_text(option->argument, "FILE") || starts_with(option->argument, "DIR")))
		return NULL;
	return error_new("the shell did not expand the ~ in '%s'; put a space in place of the =, "
			 "or write $HOME; if that is its name, write ./%s",
			 value, value);
}

/* Whether the word is one of the "[=a|b]" of an optional argument. */
static bool is_optional_choice(const struct cli_option *option, const char *word)
{
	if (!word || !option->argument || needs_value(option))
		return false;
	for (const char *at = option->argument; (at = strpbrk(at, "=|"));) {
		if (starts_with(++at, word) && strcspn(at, "|]") == strlen(word))
			return true;
	}
	return false;
}

static struct error *apply_option(const struct cli_command *command, int id, char **argv,
				  void *context)
{
	const struct cli_option *option = find_option(command, id == ':' ? optopt : id);
	if (!option)
		return unknown_option(command, argv[optind - 1]);
	if (id == ':')
		return error_new("--%s needs a value: --%s %s", option->name, option->name,
				 option->argument);
	/* "--option choice" would leave the choice as an operand, which names an image. */
	if (!command->runs_command && !optarg && is_optional_choice(option, argv[optind]) &&
	    access(argv[optind], F_OK))
		return error_new("write --%s=%s, with no space", option->name, argv[optind]);
	const char *value = or_empty(option->argument ? optarg : NULL);
	bool attached_to_letter = value != argv[optind - 1] && !starts_with(argv[optind - 1], "--");
	if (!command->runs_command && attached_to_letter && *value == '=')
		value++;
	struct error *error = check_expanded(option, value);
	error = error ? error : command->on_option(context, id, value);
	return error ? error_wrap(error, "--%s", option->name) : NULL;
}

struct error *cli_parse(const struct cli_command *command, int argc, char **argv, void *context,
			struct cli_result *result)
{
	struct getopt_tables tables DEINIT(getopt_tables_deinit) = {0};
	text_add(&tables.letters, "%s:hv", command->runs_command ? "+" : "");
	TRY(add_options(&tables, command->options, command->option_count));
	TRY(add_options(&tables, common_options, ARRAY_LENGTH(common_options)));
	TRY(vector_push(&tables.names, (struct option){0}));
	TRY(text_check(&tables.letters));

	*result = (struct cli_result){0};
	optind = 0;
	int id;
	while ((id = getopt_long(argc, argv, tables.letters.data, tables.names.items, NULL)) !=
	       -1) {
		bool help_letter = id == '?' && (optopt == '?' || optopt == 'u');
		if (id == ID_HELP || id == 'h' || help_letter) {
			print_help(command);
		} else if (id == ID_VERSION || id == 'v') {
			printf("%s: " PACKAGE_STRING "\n", command->name);
		} else {
			TRY(apply_option(command, id, argv, context));
			continue;
		}
		result->answered = true;
		return cli_close_output(stdout, NULL);
	}
	result->operands = argv + optind;
	return NULL;
}

void cli_say(const char *format, ...)
{
	char *message = NULL;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&message, format, args);
	va_end(args);
	if (length < 0)
		return;
	/* One write, so that the line stays whole beside a profiled command's output. */
	char *line = NULL;
	size_t size = 0;
	FILE *memory = open_memstream(&line, &size);
	FILE *out = memory ? memory : stderr;
	fprintf(out, "%s: ", program_invocation_short_name);
	put_visible(out, message);
	fputc('\n', out);
	if (memory && !fclose(memory))
		fwrite(line, 1, size, stderr);
	free(line);
	free(message);
}

static void say_for_library(void *context, const char *text)
{
	(void)context;
	cli_say("%s", text);
}

static bool show_library_progress(void *context, const char *text)
{
	(void)context;
	struct status_line line = status_line_create();
	line.next_update = 0;
	line.shown = !text;
	char *visible CLEANUP(free) = text ? visible_string(text) : NULL;
	if (!text)
		status_line_clear(&line);
	else if (visible && status_line_is_due(&line))
		status_line_show(&line, visible);
	return line.shown;
}

const struct message_sink cli_sink = {say_for_library, show_library_progress, NULL};

void cli_remark(struct text *remarks, const char *format, ...)
{
	char *message = NULL;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&message, format, args);
	va_end(args);
	char *visible CLEANUP(free) = length < 0 || !remarks ? NULL : visible_string(message);
	if (visible)
		text_add_bytes(remarks, visible, strlen(visible) + 1);
	else if (remarks)
		remarks->failed = true;
	else if (length >= 0)
		cli_say("%s", message);
	if (length >= 0)
		free(message);
}

int cli_exit_status(struct error *error, int status)
{
	if (!error)
		return 0;
	cli_say("%s", error->message);
	error_free(error);
	return status;
}

struct error *cli_open_output(const char *path, FILE **out)
{
	if (path && strcmp(path, "-") != 0 && is_elf_file(path))
		return error_new(
			"%s is a program or library, which this output would overwrite; name another file",
			path);
	*out = !path || !strcmp(path, "-") ? stdout : fopen(path, "we");
	return *out ? NULL : error_os(errno, "cannot write to %s", path);
}

struct error *cli_close_output(FILE *out, const char *path)
{
	const char *name = out == stdout ? "standard output" : path;
	bool failed = fflush(out) || ferror(out);
	int cause = errno ? errno : EIO;
	if (out != stdout && fclose(out) && !failed) {
		failed = true;
		cause = errno;
	}
	return failed ? error_os(cause, "cannot write to %s", name) : NULL;
}
