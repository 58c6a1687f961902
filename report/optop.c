/* optop: shows a recording as it grows, or browses a saved one. */
#include <poll.h>
#include <signal.h>

#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/store/combine/combine.h"
#include "lib/store/dbfile.h"
#include "report/common/by_keys.h"
#include "report/top/browser.h"
#include "report/top/terminal.h"

enum {
	OPTION_CGROUP = QUERY_OPTIONS_END,
	OPTION_DURATION,
	OPTION_OFF_CPU,
	OPTION_NO_CALLGRAPH,
	OPTION_SAVE,
	OPTION_WINDOW,
	OPTION_IMAGE_PATH,
	OPTION_BY,
	OPTION_SEARCH_DIRS,
	OPTION_BASE_DIRS
};

enum {
	DEFAULT_WINDOW = 10,
	START_POLL_MS = 10
};

struct options {
	struct query query;
	struct source_search search;
	string_list for_operf;
	const char *save;
	const char *recording_option; /* the last that was given of those that need a target */
	uint64_t window;
	bool has_target, has_window, has_stack_choice;
};

static void options_deinit(struct options *options)
{
	vector_free(&options->for_operf);
	source_search_deinit(&options->search);
	query_deinit(&options->query);
}

static const struct cli_option option_table[] = {
	{.help = "What to record (a COMMAND, with its threads and children, or one of these)"},
	{'p', "pid", "PID,...", "running processes"},
	{'s', "system-wide", NULL, "every process and the kernel"},
	{OPTION_CGROUP, "cgroup", "PATH", "a cgroup and those below it"},
	{'C', "cpu-list", "LIST", "only these CPUs, such as 0,2-5"},
	{.help = "How to record"},
	{'e', "events", "EVENT,...", "as for " OPERF " (default: cycles)"},
	{'F', "frequency", "HZ", "samples a second (default: 997)"},
	{'g', "callgraph", "[=auto|fp|dwarf]", "how stacks are found (default: auto)"},
	{OPTION_NO_CALLGRAPH, "no-callgraph", NULL, "record no stacks, which costs less"},
	{OPTION_OFF_CPU, "off-cpu", NULL, "also record where and how long threads wait"},
	{OPTION_DURATION, "duration", "TIME", "stop recording after this long"},
	{OPTION_SAVE, "save", "FILE", "keep the recording, in this file"},
	{.help = "What to show, with no target"},
	{'d', "session-dir", "DIR", "DIR/current.db (default: oprofile_data)"},
	{OPTION_DB, "db", "FILE", "this file instead"},
	{.help = "How to show it"},
	{OPTION_WINDOW, "window", "TIME|all", "only the last TIME (default: 10s if live)"},
	{OPTION_BY, "by", "KEY,...",
	 "start in the Keys view, by thread, comm, cpu, mode,\ncgroup, or any other key of " OPREPORT
	 " --by"},
	{OPTION_HIDE_KERNEL, "hide-kernel", NULL,
	 "count kernel frames as the code that called them"},
	{OPTION_HIDE_RUNTIME, "hide-runtime", NULL,
	 "count interpreter and VM frames as the Python, Java,\nJavaScript or .NET function that they ran"},
	{'D', "demangle", "HOW", "none, normal or smart"},
	{'f', "long-filenames", NULL, "show full paths"},
	{.help = "Where code is (a file is used only if it is the build that ran)"},
	{OPTION_IMAGE_PATH, "image-path", "DIR,...", "modules, binaries and debug files"},
	{'k', "vmlinux", "FILE", "the kernel's ELF file"},
	{'R', "root", "DIR", "look for every file under DIR"},
	{OPTION_SEARCH_DIRS, "search-dirs", "DIR,...", "look for each source's path under these"},
	{OPTION_BASE_DIRS, "base-dirs", "DIR,...", "first take these off the front of the path"},
};

/* Forwards an option to operf, which validates its value. */
static struct error *pass_on(struct options *options, int id, const char *value)
{
	const struct cli_option *option = option_table;
	while (option->id != id)
		option++;
	bool has_value = *value || (option->argument && *option->argument != '[');
	const char *word = pool_format(&options->query.spec.strings, "--%s%s%s", option->name,
				       has_value ? "=" : "", value);
	TRY_ALLOC(word);
	if (id != OPTION_IMAGE_PATH && id != 'k')
		options->recording_option = option->name;
	return vector_push(&options->for_operf, word);
}

static struct error *set_window(struct options *options, const char *text)
{
	uint64_t time = 0;
	if (strcasecmp(text, "all") != 0)
		TRY(parse_positive_duration(text, &time));
	options->window = time / SECOND + (time % SECOND != 0);
	options->has_window = true;
	return NULL;
}

static struct error *on_option(void *context, int id, const char *value)
{
	struct options *options = context;
	struct query *query = &options->query;
	switch (id) {
	case 'p':
	case 's':
	case 'C':
	case OPTION_CGROUP:
		options->has_target = true;
		return pass_on(options, id, value);
	case 'e':
	case 'F':
	case 'g':
	case OPTION_OFF_CPU:
	case OPTION_DURATION:
		options->has_stack_choice |= id == 'g';
		return pass_on(options, id, value);
	case OPTION_NO_CALLGRAPH:
		options->has_stack_choice = true;
		options->recording_option = "no-callgraph";
		return NULL;
	case OPTION_SAVE:
		options->recording_option = "save";
		return parse_path(value, &options->save);
	case OPTION_IMAGE_PATH:
	case 'k':
		TRY(query_on_option(query, id == 'k' ? OPTION_VMLINUX : 'p', value));
		return pass_on(options, id, value);
	case OPTION_BY:
		return by_parse(value, &query->spec.strings, &query->shown);
	case OPTION_WINDOW:
		return set_window(options, value);
	case OPTION_SEARCH_DIRS:
		return source_search_set_folders(&options->search, &query->spec.strings, value);
	case OPTION_BASE_DIRS:
		return source_search_set_prefixes(&options->search, &query->spec.strings, value);
	default:
		return query_on_option(query, id == 'd' ? OPTION_SESSION_DIR : id, value);
	}
}

static const struct cli_command optop = {
	.name = OPTOP,
	.usage = OPTOP " [OPTION]... [FILE.db | DIR | session:NAME | archive:DIR]\n"
		       "       " OPTOP " [OPTION]... COMMAND [ARG]...\n"
		       "       " OPTOP " [OPTION]... --pid PID,... | --system-wide | --cgroup PATH",
	.summary =
		"Shows the hottest functions, modules and processes, live or from a saved profile.",
	.epilogue = "With no target it shows the running " OPERF
		    "'s recording, or else the last profile.\n"
		    "Inside, ? lists the keys.\n\n"
		    "Examples:\n"
		    "  " OPTOP " ./server --port 8080\n"
		    "  sudo " OPTOP " --system-wide\n"
		    "  " OPERF " -g make; " OPTOP,
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.runs_command = true,
	.on_option = on_option,
};

static bool names_profile(const char *word)
{
	int fd CLEANUP(close) = open_regular(word);
	return ends_with(word, DBFILE_SUFFIX) || starts_with(word, "session:") ||
	       starts_with(word, "archive:") || starts_with(word, "db:") ||
	       (fd >= 0 && dbfile_read_header(fd).kind == DBFILE_PROFILE);
}

/* A bare name is a command's, unless the folder of that name has profiles. */
static bool names_folder(const char *word)
{
	return !access(path_format("%s/", word).text, F_OK) && *word &&
	       (strchr(word, '/') || has_databases(word));
}

static struct error *complete(struct options *options, char **operands)
{
	struct query *query = &options->query;
	if (*operands && !query->session_dir && names_folder(*operands) &&
	    access(path_format("%s" SYSTEM_SESSION_FOLDER, *operands).text, F_OK))
		TRY(query_on_option(query, OPTION_SESSION_DIR, *operands++));
	bool has_command = *operands && !names_profile(*operands);
	for (char **word = operands; *word && !has_command; word++) {
		if (**word == '-')
			return error_new("put %s before %s", *word, *operands);
	}
	TRY(query_finish(query, has_command ? (char *[]){NULL} : operands));
	options->search.finder = &query->finder;
	options->has_target |= has_command;
	if (!options->has_target)
		return options->recording_option
			       ? error_new("--%s needs something to record: a command, --pid, "
					   "--system-wide or --cgroup",
					   options->recording_option)
			       : NULL;
	if (query->session_dir || query->spec.databases.count || (*operands && !has_command))
		return error_new("name either a profile to show or a target to record; "
				 "--save FILE keeps a new recording");
	if (!options->has_stack_choice)
		TRY(vector_push(&options->for_operf, "--callgraph"));
	TRY(vector_push(&options->for_operf, "--"));
	for (char **word = operands; *word; word++)
		TRY(vector_push(&options->for_operf, *word));
	return NULL;
}

/* Where a recorder of the profile that was named would write; empty if there is no one file. */
static struct path recording_path(const struct query *query)
{
	const struct profile_spec *spec = &query->spec;
	struct path path = {0};
	if (spec->archive || spec->sessions.count || spec->databases.count > 1)
		return path;
	if (spec->databases.count)
		return path_format("%s", spec->databases.items[0]);
	if (!query->session_dir && dbfile_find_recording(&path))
		return path;
	return path_format("%s/" CURRENT_SESSION DBFILE_SUFFIX,
			   query->session_dir ? query->session_dir : SESSION_FOLDER);
}

static struct error *open_profile(struct browser *browser, const struct options *options)
{
	const struct query *query = &options->query;
	struct feed *feed = &browser->feed;
	feed->path = recording_path(query);
	if (is_being_recorded(feed->path.text))
		return NULL;
	bool is_named = query->session_dir || query->spec.databases.count || !*feed->path.text;
	if (!is_named && access(SESSION_FOLDER, F_OK) && access(SYSTEM_SESSION_FOLDER, F_OK))
		return error_new("no recorder is running and there is no profile here; type "
				 "'" OPTOP " COMMAND', '" OPTOP " --pid PID', 'sudo " OPTOP
				 " --system-wide' "
				 "or '" OPTOP " FILE.db'");
	browser->shows_window &= options->has_window;
	TRY(feed_read(feed, (struct feed_request){.window = browser->shows_window ? browser->window
										  : 0}));
	return feed->newest ? by_find_labels(&browser->by, &feed->newest->profile) : NULL;
}

/* Waits until the profile is in place, so that a refusal is printed before the screen is taken. */
static struct error *start_recording(struct browser *browser, struct options *options)
{
	struct own_recorder *recorder = &browser->recorder;
	TRY(own_recorder_start(recorder, &options->for_operf, options->save));
	browser->feed.path = recorder->database;
	TRY(vector_push(&options->query.spec.databases, recorder->database.text));
	while (recorder->pid && !terminal_stop_signal() &&
	       !is_being_recorded(recorder->database.text)) {
		poll(NULL, 0, START_POLL_MS);
		own_recorder_poll(recorder);
	}
	browser->shows_window &= recorder->pid != 0;
	return NULL;
}

/* Once optop's own recorder has ended, the view widens from the last seconds to the whole run. */
static void watch_recorder(struct browser *browser)
{
	bool was_running = browser->recorder.pid;
	if (own_recorder_poll(&browser->recorder) &&
	    browser_position(browser)->request.view == VIEW_OUTPUT)
		browser->has_new_output = true;
	if (was_running && !browser->recorder.pid) {
		browser->shows_window &= browser->is_paused;
		browser->feed.next_read = 0;
		browser->is_stale = true;
	}
}

static struct error *browse(struct browser *browser)
{
	uint64_t next_output = 0;
	for (bool has_changed = browser->is_stale = true;
	     !browser->is_done && !terminal_stop_signal();) {
		watch_recorder(browser);
		if (browser->has_new_output && monotonic_now() >= next_output) {
			next_output = monotonic_now() + SECOND / 4;
			browser->has_new_output = false;
			browser->is_stale = true;
		}
		TRY(browser_update(browser, &has_changed));
		int key = terminal_next_key();
		if (key != PRESSED_NOTHING) {
			TRY(browser_press(browser, key));
			has_changed = true;
			continue;
		}
		if (has_changed)
			browser_draw(browser);
		has_changed = false;
		terminal_wait(browser->recorder.output);
	}
	return NULL;
}

static struct error *run(struct options *options)
{
	struct browser browser DEINIT(browser_deinit) = {
		.feed.query = &options->query,
		.by = options->query.shown,
		.recorder.output = -1,
		.search = options->search,
		.prefers_waits = !options->query.hides_kernel,
		.window = options->window ? options->window : DEFAULT_WINDOW,
		.shows_window = options->window || !options->has_window};
	functions_init(&browser.functions, &options->query.shown);
	TRY(vector_extend_to(&browser.trail, 1));
	if (browser.by.by_count)
		browser_position(&browser)->request.view = VIEW_KEYS;
	TRY(terminal_check());
	if (!options->has_target)
		TRY(open_profile(&browser, options));
	terminal_catch_signals();
	if (options->has_target)
		TRY(start_recording(&browser, options));
	struct error *error = NULL;
	if (!browser.recorder.has_failed) {
		TRY(terminal_open());
		error = browse(&browser);
		terminal_close();
	}
	own_recorder_stop(&browser.recorder);
	if (browser.recorder.has_failed && !terminal_stop_signal())
		return error_first(error, own_recorder_explain(&browser.recorder));
	if (options->save && !error)
		cli_say("the recording is in %s", options->save);
	return error;
}

static struct error *parse_and_run(int argc, char **argv)
{
	struct options options DEINIT(options_deinit) = {0};
	query_init(&options.query);
	struct cli_result parsed;
	TRY(cli_parse(&optop, argc, argv, &options, &parsed));
	if (parsed.answered)
		return NULL;
	TRY(complete(&options, parsed.operands));
	return run(&options);
}

int main(int argc, char **argv)
{
	int status = cli_exit_status(parse_and_run(argc, argv), 1), stop = terminal_stop_signal();
	if (stop) {
		signal(stop, SIG_DFL);
		raise(stop);
	}
	return status;
}
