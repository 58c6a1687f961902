/* ocount: counts events. */
#include "daemon/count/counting.h"
#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/cli/cli.h"

enum {
	EXIT_USAGE = 1,
	EXIT_CANNOT_COUNT = 2
};
enum {
	OPTION_FORMAT = CLI_LONG_ONLY,
	OPTION_SUMMARY,
	OPTION_TOPDOWN,
	OPTION_METRIC,
	OPTION_REPEAT,
	OPTION_DURATION,
	OPTION_NO_CHILDREN,
	OPTION_EXIT_WITH_COMMAND
};
#define MIN_INTERVAL (10 * MILLISECOND)

static const struct cli_option option_table[] = {
	{.help = "What to count (a COMMAND, with its threads and children, or one of these)"},
	{'s', "system-wide", NULL, "every CPU"},
	{'C', "cpu-list", "LIST", "these CPUs, such as 0,2-5"},
	{'p', "process-list", "PID,...",
	 "running processes and their descendants, until they exit"},
	{OPTION_NO_CHILDREN, "no-children", NULL,
	 "with -p, leave out descendants that already run"},
	{'r', "thread-list", "TID,...", "running threads, until they exit"},
	{OPTION_DURATION, "duration", "TIME", "stop after this long, such as 10s or 2m"},
	{'e', "events", "EVENT,...",
	 "name[:unitmask[:kernel[:user]]]\n(default: cycles; " OPHELP " lists the names)"},
	{OPTION_SUMMARY, "summary", NULL,
	 "times, switches, faults, GHz, instructions per cycle\nand miss rates, as far as this machine has them"},
	{OPTION_TOPDOWN, "topdown", NULL, "where the pipeline's slots go"},
	{OPTION_METRIC, "metric", "NAME=EXPR",
	 "a figure of your own, as in ipc=instructions/cycles"},
	{OPTION_REPEAT, "repeat", "N", "run COMMAND N times, and give the mean and spread"},
	{.help = "Output"},
	{'c', "separate-cpu", NULL, "a row for each CPU (with -s or -C)"},
	{'t', "separate-thread", NULL, "a row for each thread (with -p or -r)"},
	{'i', "time-interval", "MS[:N]", "report every MS milliseconds, and stop after N"},
	{'b', "brief-format", NULL, "lines of event,count,percent"},
	{OPTION_FORMAT, "format", "FORMAT", "text, csv or json"},
	{'f', "output-file", "FILE", "write to FILE"},
	{OPTION_EXIT_WITH_COMMAND, "exit-with-command", NULL, "exit with the status of COMMAND"},
	{'V', "verbose", NULL, "show each event's encoding"},
};

struct options {
	struct counting_options counting;
	bool by_cpu, by_thread, exit_with_command;
};

static void options_deinit(struct options *options)
{
	target_options_deinit(&options->counting.target);
	event_list_deinit(&options->counting.events);
	text_deinit(&options->counting.derived.metrics);
}

static struct error *parse_interval(const char *value, struct counting_options *options)
{
	struct path copy = path_format("%s", value);
	char *limit = copy.text;
	const char *length = strsep(&limit, ":");
	uint64_t milliseconds;
	if (parse_unsigned(length, &milliseconds) && milliseconds <= UINT32_MAX)
		options->interval = milliseconds * MILLISECOND;
	else if (strpbrk(length, "smhd"))
		TRY(parse_duration(length, &options->interval));
	else
		return error_new("'%s' is neither whole milliseconds nor a time such as 2s",
				 length);
	if (options->interval < MIN_INTERVAL)
		return error_new("the shortest interval is 10 milliseconds");
	options->interval_limit = 0;
	return limit ? parse_in_range(limit, 1, UINT32_MAX, &options->interval_limit) : NULL;
}

static struct error *on_option(void *context, int id, const char *value)
{
	struct options *all = context;
	struct counting_options *options = &all->counting;
	switch (id) {
	case 'C':
		return parse_number_list(value, 0, MAX_CPU_NUMBER, &options->target.cpus);
	case 'p':
		return parse_number_list(value, 1, INT32_MAX, &options->target.pids);
	case 'r':
		return parse_number_list(value, 1, INT32_MAX, &options->target.tids);
	case OPTION_DURATION:
		return parse_positive_duration(value, &options->target.duration);
	case 'e':
		return event_list_parse(&options->events, value, EVENT_COUNTING);
	case OPTION_METRIC:
		return metric_option_add(&options->derived.metrics, value);
	case OPTION_REPEAT:
		return parse_in_range(value, 1, UINT32_MAX, &options->repeats);
	case 'i':
		return parse_interval(value, options);
	case OPTION_FORMAT:
		return parse_output_format(value, &options->format);
	case 'f':
		return parse_path(value, &options->output_file);
	default:
		break;
	}
	options->target.system_wide |= id == 's';
	options->target.no_children |= id == OPTION_NO_CHILDREN;
	options->derived.summary |= id == OPTION_SUMMARY;
	options->derived.topdown |= id == OPTION_TOPDOWN;
	options->brief |= id == 'b';
	options->verbose |= id == 'V';
	all->by_cpu |= id == 'c';
	all->by_thread |= id == 't';
	all->exit_with_command |= id == OPTION_EXIT_WITH_COMMAND;
	return NULL;
}

static const struct cli_command ocount = {
	.name = OCOUNT,
	.usage = OCOUNT
	" [OPTION]... COMMAND [ARG]...\n"
	"       " OCOUNT " [OPTION]... --process-list PID,... | --thread-list TID,...\n"
	"       " OCOUNT " [OPTION]... --system-wide | --cpu-list LIST  [COMMAND [ARG]...]",
	.summary = "Counts events, until the target ends or you press Ctrl-C.",
	.epilogue = "Examples:\n"
		    "  " OCOUNT " -e cycles,instructions,page-faults make\n"
		    "  " OCOUNT " --summary --repeat 5 ./benchmark\n"
		    "  sudo " OCOUNT " -s -c -i 1000:10 -e context-switches",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.runs_command = true,
	.on_option = on_option,
};

static struct error *complete(struct options *all, char **operands)
{
	struct counting_options *options = &all->counting;
	struct target_options *target = &options->target;
	target->argv = *operands ? operands : NULL;
	target->system_wide |= target->cpus.count > 0;
	int kinds =
		(target->system_wide || target->argv) + !!target->pids.count + !!target->tids.count;
	if (target->argv && target->tids.count == 1 && !target->pids.count)
		return error_new(
			"name only one thing to count: -r is --thread-list here; to run the command several times, write --repeat %d",
			(int)target->tids.items[0]);
	if (kinds != 1)
		return error_new("name %s to count: a command, --system-wide, --cpu-list, "
				 "--process-list or --thread-list",
				 kinds ? "only one thing" : "what");
	if (target->no_children && !target->pids.count)
		return error_new("--no-children needs --process-list");
	if (all->by_cpu && !target->system_wide)
		return error_new("--separate-cpu needs --system-wide or --cpu-list");
	if (all->by_thread && !target->pids.count && !target->tids.count)
		return error_new("--separate-thread needs --process-list or --thread-list");
	if (options->brief && options->format != FORMAT_TEXT)
		return error_new("--brief-format and --format are two formats; choose one");
	if (all->exit_with_command && !target->argv)
		return error_new("--exit-with-command needs a command");
	if (options->repeats && !target->argv)
		return error_new("--repeat needs a command");
	if (options->repeats && options->interval)
		return error_new("--repeat reports once, at the end; leave out --time-interval");
	options->separate = all->by_cpu || all->by_thread;
	return options->events.events.count || count_request_adds_events(&options->derived)
		       ? NULL
		       : event_list_add_default(&options->events);
}

int main(int argc, char **argv)
{
	struct options options DEINIT(options_deinit) = {0};
	struct cli_result parsed;
	struct error *error = cli_parse(&ocount, argc, argv, &options, &parsed);
	if (!error && !parsed.answered)
		error = complete(&options, parsed.operands);
	if (error || parsed.answered)
		return cli_exit_status(error, EXIT_USAGE);
	struct counting_result result = {0};
	error = count_events(&options.counting, &result);
	if (error)
		return cli_exit_status(error,
				       result.is_usage_error ? EXIT_USAGE : EXIT_CANNOT_COUNT);
	return options.exit_with_command ? result.command_status : 0;
}
