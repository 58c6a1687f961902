/* operf: records a profile. */
#include <linux/capability.h>

#include "daemon/control/remote.h"
#include "daemon/files/shipper.h"
#include "daemon/recorder/branch_options.h"
#include "daemon/recorder/perf_habits.h"
#include "daemon/recorder/recorder_options.h"
#include "daemon/sampling/label_options.h"
#include "daemon/sampling/memory_options.h"
#include "daemon/sampling/metric_options.h"
#include "lib/base/clock.h"
#include "lib/base/machine.h"
#include "lib/base/metric.h"
#include "lib/base/parse.h"
#include "libpfm-glue/branch_kinds.h"
#include "libpfm-glue/open/features.h"
#include "libpfm-glue/read_groups.h"

enum {
	OPTION_OFF_CPU = RECORDER_OPTIONS_END,
	OPTION_JIT,
	OPTION_BRANCHES,
	OPTION_DAEMON,
	OPTION_TOPDOWN,
	OPTION_METRIC,
	OPTION_MEMORY,
	OPTION_FILTER,
	OPTION_KEYS,
	OPTION_WEIGHT,
	OPTION_CONTEXT,
	OPTION_NO_CONTEXT,
	OPTION_PAUSED,
	OPTION_RESOLUTION,
	OPTION_ROTATE,
	OPTION_KEEP,
	OPTION_ON_ROTATE,
	OPTION_REQUEST /* plus the kind of request */
};

#define SHORTEST_PERIOD (100 * MILLISECOND)

/* So that samples with stacks seldom wake a recorder that is always on. */
enum {
	LEAST_ALWAYS_ON_RING_BYTES = 2 << 20,
	MOST_ALWAYS_ON_RING_BYTES = 8 << 20,
	ALL_ALWAYS_ON_RINGS_BYTES = 16 << 20
};

/* More than the least could take all of an ordinary user's locked memory. */
static size_t always_on_ring_pages(void)
{
	size_t bytes = have_capability(CAP_IPC_LOCK) ? MOST_ALWAYS_ON_RING_BYTES
						     : LEAST_ALWAYS_ON_RING_BYTES;
	size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
	while (bytes > LEAST_ALWAYS_ON_RING_BYTES && bytes * cpus > ALL_ALWAYS_ON_RINGS_BYTES)
		bytes /= 2;
	return bytes / (size_t)getpagesize();
}

/* As for a service's init script. */
enum {
	EXIT_NOT_RUNNING = 3
};

static const struct cli_option option_table[] = {
	RECORDER_TARGET_OPTIONS,
	{.help = "How"},
	{'e', "events", "EVENT,...",
	 "name[:count[:unitmask[:kernel[:user]]]]\n(default: cycles; " OPHELP " lists the names)"},
	{OPTION_TOPDOWN, "topdown", "[=sample|read]",
	 "also record where each function's pipeline slots go"},
	{OPTION_METRIC, "metric", "NAME=EXPR",
	 "record its events, and give reports a column for it"},
	{OPTION_MEMORY, "memory", "[=LIST]",
	 "sample loads and stores, with address and latency\n(loads, stores, ldlat=CYCLES, period=N)"},
	{OPTION_FILTER, "filter", "TEST", "keep only such hits of the tracepoints in the last -e"},
	{OPTION_KEYS, "keys", "FIELD,...",
	 "keep these fields of tracepoints, for " OPREPORT " --by"},
	{OPTION_WEIGHT, "weight", "FIELD", "add up this field of the tracepoints in the last -e"},
	{OPTION_CONTEXT, "context", NULL,
	 "tell task, softirq and hardirq time apart\n(default with --system-wide and --cgroup)"},
	{OPTION_NO_CONTEXT, "no-context", NULL, "do not tell them apart"},
	{'F', "frequency", "HZ",
	 "samples a second for events with no count\n(default: 997, and more while tasks are short)"},
	{'g', "callgraph", "[=auto|fp|dwarf|lbr]", "record whole call stacks"},
	{OPTION_JIT, "jit", NULL, "name Python, Java, Node.js and .NET code; implies -g"},
	{OPTION_BRANCHES, "branches", "[=KIND,...]",
	 "also record the last branches before each sample\nof the kinds any, any_call, any_ret, cond, u, k (default: any)"},
	{OPTION_OFF_CPU, "off-cpu", NULL, "also record where and how long threads wait"},
	{OPTION_RESOLUTION, "resolution", "TIME",
	 "of each sample's time (default: 100us; 1s if always on)"},
	RECORDER_METHOD_OPTIONS,
	RECORDER_OUTPUT_OPTIONS,
	{'t', "separate-thread", NULL, "reports give each thread a column"},
	{'c', "separate-cpu", NULL, "reports give each CPU a column"},
	{.help = "Always on"},
	{OPTION_DAEMON, "daemon", NULL, "go into the background once recording has started"},
	{OPTION_ROTATE, "rotate", "TIME|SIZE", "begin a new file this often, such as 10m or 50M"},
	{OPTION_KEEP, "keep", "TIME|SIZE", "delete the oldest of those files, past 7d or 2G, say"},
	{OPTION_ON_ROTATE, "on-rotate", "COMMAND",
	 "run it for each finished file, $1, until it succeeds"},
	{OPTION_PAUSED, "paused", NULL, "take no samples until " OPERF " --resume"},
	{.help = "Control a running recorder (found by --session-dir or --db)"},
	{OPTION_REQUEST + REQUEST_STATUS, "status", NULL, "say what it is doing"},
	{OPTION_REQUEST + REQUEST_STOP, "stop", NULL,
	 "end it, and wait until its profile is saved"},
	{OPTION_REQUEST + REQUEST_PAUSE, "pause", NULL, "stop taking samples for now"},
	{OPTION_REQUEST + REQUEST_RESUME, "resume", NULL, "take samples again"},
	{OPTION_REQUEST + REQUEST_SAVE, "save", "NAME",
	 "finish the profile as NAME.db, and begin a new one"},
	RECORDER_OTHER_OPTIONS,
	{'l', "lazy-conversion", NULL, "accepted for OProfile's sake; changes nothing"},
};

struct options {
	struct recorder_options recorder;
	struct event_list events;
	struct label_options labels;
	struct metric_options metrics;
	struct memory_request memory;
	uint64_t frequency;
	bool off_cpu, is_daemon, has_resolution;
	struct request request;
	bool has_recording_option;
};

static void options_deinit(struct options *options)
{
	recorder_options_deinit(&options->recorder);
	event_list_deinit(&options->events);
	label_options_deinit(&options->labels);
	text_deinit(&options->metrics.definitions);
}

static struct error *on_request(struct request *request, enum request_kind kind, const char *value)
{
	if (request->kind)
		return error_new("give only one of --status, --stop, --pause, --resume and --save");
	request->kind = kind;
	return kind == REQUEST_SAVE ? remote_set_save_name(request, value) : NULL;
}

static struct error *on_option(void *context, int id, const char *value)
{
	struct options *all = context;
	struct recorder_options *options = &all->recorder;
	if (id >= OPTION_REQUEST)
		return on_request(&all->request, (enum request_kind)(id - OPTION_REQUEST), value);
	all->has_recording_option |= id != 'd' && id != OPTION_DB && id != 'q';
	switch (id) {
	case OPTION_ROTATE:
		return limit_parse_period(value, &options->rotation.rotate);
	case OPTION_KEEP:
		return limit_parse_keep(value, &options->rotation.keep);
	case OPTION_ON_ROTATE:
		options->rotation.on_rotate = value;
		options->output.keep_root_owned = true;
		return shipper_check_command(value);
	case 'e':
		all->labels.first_event = all->events.events.count;
		TRY(event_list_parse(&all->events, value, EVENT_SAMPLING));
		all->labels.end_event = all->events.events.count;
		return NULL;
	case OPTION_TOPDOWN:
		return metric_options_set_topdown(&all->metrics, value);
	case OPTION_METRIC:
		return metric_option_add(&all->metrics.definitions, value);
	case OPTION_BRANCHES:
		return branch_kinds_parse(value, &options->branches.kinds);
	case OPTION_MEMORY:
		return memory_request_parse(value, &all->memory);
	case OPTION_FILTER:
		return label_options_add_filter(&all->labels, value);
	case OPTION_KEYS:
		return label_options_add_keys(&all->labels, value);
	case OPTION_WEIGHT:
		return label_options_add_weight(&all->labels, value);
	case OPTION_CONTEXT:
	case OPTION_NO_CONTEXT:
		all->labels.context = id == OPTION_CONTEXT ? CONTEXT_WANTED : CONTEXT_UNWANTED;
		return NULL;
	case OPTION_RESOLUTION:
		all->has_resolution = true;
		return parse_resolution(value, &options->resolution);
	case 'F':
		return parse_in_range(value, 1, INT32_MAX, &all->frequency);
	case 'g':
		return stack_options_parse_method(value, &options->stacks);
	default:
		options->separate_thread |= id == 't';
		options->separate_cpu |= id == 'c';
		options->starts_paused |= id == OPTION_PAUSED;
		options->jit |= id == OPTION_JIT;
		all->is_daemon |= id == OPTION_DAEMON;
		all->off_cpu |= id == OPTION_OFF_CPU;
		return recorder_on_option(options, id, value);
	}
}

static const struct cli_command operf = {
	.name = OPERF,
	.usage = OPERF
	" [OPTION]... COMMAND [ARG]...\n"
	"       " OPERF " [OPTION]... --pid PID,...\n"
	"       " OPERF " [OPTION]... --system-wide | --cgroup PATH  [COMMAND [ARG]...]\n"
	"       " OPERF " [-d DIR] --status | --stop | --pause | --resume | --save NAME",
	.summary = "Records where time is spent, until the target ends or you press Ctrl-C.",
	.epilogue = "Examples:\n"
		    "  " OPERF " make -j8; " OPREPORT " -l\n"
		    "  sudo " OPERF " --system-wide --duration 10s; " OPREPORT " --modules\n"
		    "  sudo " OPERF " --daemon --system-wide -g -F 99 --rotate 10m --keep 2G",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.hints = perf_option_hints,
	.runs_command = true,
	.on_option = on_option,
};

static struct error *check_request(const struct options *all, char **operands)
{
	const struct output_options *place = &all->recorder.output;
	if (place->database && place->session_dir)
		return error_new("--db and --session-dir both say which recorder; choose one");
	if (!*operands && !all->has_recording_option)
		return NULL;
	return error_new(
		"a request to a running recorder takes only --session-dir, --db and --quiet%s",
		all->request.kind == REQUEST_PAUSE ? "; to start one paused, write --paused" : "");
}

static struct error *check_always_on(struct options *all)
{
	struct recorder_options *options = &all->recorder;
	struct rotation_options *rotation = &options->rotation;
	bool rotates = limit_is_set(rotation->rotate);
	rotation->is_always_on = rotates || all->is_daemon;
	if (!rotates && (limit_is_set(rotation->keep) || rotation->on_rotate))
		return error_new("%s is about finished files; add --rotate, such as --rotate 10m",
				 rotation->on_rotate ? "--on-rotate" : "--keep");
	if (rotation->rotate.time && rotation->rotate.time < SHORTEST_PERIOD)
		return error_new("--rotate needs at least 100ms");
	if (rotation->keep.time && rotation->keep.time < rotation->rotate.time)
		return error_new(
			"--keep is shorter than --rotate, so there would be no history; keep at least %s",
			format_duration(rotation->rotate.time).text);
	if (rotation->is_always_on && options->output.database)
		return error_new(
			"%s keeps several files; name their folder with --session-dir in place of --db",
			rotates ? "--rotate" : "--daemon");
	if (rotates && options->output.append)
		return error_new(
			"--rotate always adds to the files that are there; leave out --append");
	if (all->is_daemon && options->exit_with_command)
		return error_new(
			"--daemon does not wait for the command; leave out --exit-with-command");
	return NULL;
}

/* An optional value needs its equals sign, or it is taken for the command. */
static struct error *check_detached_value(const struct options *all, const char *word)
{
	if (!word || !*word)
		return NULL;
	struct error *no_method CLEANUP(error_free) =
		metric_options_set_topdown(&(struct metric_options){0}, word);
	if (all->metrics.wants_topdown && !no_method)
		return perf_habit_of_value("topdown", word);
	struct error *no_list CLEANUP(error_free) =
		memory_request_parse(word, &(struct memory_request){0});
	return (all->memory.loads || all->memory.stores) && !no_list
		       ? perf_habit_of_value("memory", word)
		       : NULL;
}

static struct error *complete(struct options *all, char **operands)
{
	struct recorder_options *options = &all->recorder;
	if (all->request.kind)
		return check_request(all, operands);
	TRY(check_detached_value(all, *operands));
	TRY(recorder_options_finish(options, operands));
	TRY(check_always_on(all));
	if (!all->has_resolution && !options->rotation.is_always_on)
		options->resolution = DEFAULT_RESOLUTION;
	TRY(remote_tell_command(options->starts_paused ? &options->output : NULL));
	TRY(metric_options_add_events(&all->metrics, &all->events));
	if (all->events.groups)
		TRY(read_groups_settle(&all->events, target_is_whole_cpus(&options->target) ||
							     can_read_inherited_events()));
	if (options->jit && !options->target.argv && !options->target.pids.count)
		return error_new("--jit needs a command to start, or the --pid of a JVM");
	if (options->jit && !options->stacks.method)
		options->stacks.method = STACKS_AUTO;
	TRY(branch_options_complete(options, all->off_cpu, !all->events.events.count));
	if (all->off_cpu) {
		TRY(event_list_add_off_cpu(&all->events));
		options->stacks.method =
			options->stacks.method ? options->stacks.method : STACKS_AUTO;
	}
	all->memory.has_frequency = all->frequency != 0;
	all->memory.copies_stacks =
		options->stacks.method == STACKS_AUTO || options->stacks.method == STACKS_DWARF;
	TRY(memory_options_finish(all->memory, &all->labels, &all->events));
	TRY(branch_options_add_event(&options->branches, &all->events));
	if (!all->events.events.count)
		TRY(event_list_add_default(&all->events));
	TRY(stack_options_complete(&options->stacks, options->stacks_option));
	if (options->stacks.size && !all->frequency)
		TRY(event_list_limit_faults(&all->events));
	TRY(event_list_set_rates(&all->events, all->frequency));
	TRY(label_options_finish(&all->labels, &all->events));
	size_t pages = stack_options_ring_pages(&options->stacks, &all->events);
	pages = branch_options_ring_pages(options, &all->events, pages);
	size_t always_on_pages = always_on_ring_pages();
	if (options->rotation.is_always_on && options->stacks.size && pages < always_on_pages)
		pages = always_on_pages;
	options->has_default_rings = !options->ring_pages && !options->rotation.is_always_on;
	return recorder_options_set_ring(options, pages);
}

int main(int argc, char **argv)
{
	struct options options DEINIT(options_deinit) = {
		.recorder = {.argv = argv, .stacks_option = "callgraph"}};
	struct cli_result parsed;
	struct error *error = cli_parse(&operf, argc, argv, &options, &parsed);
	if (error)
		error = perf_habit_of_count(error, options.recorder.separate_cpu);
	else if (!parsed.answered)
		error = perf_habit_of_command(parsed.operands, options.recorder.separate_cpu);
	if (!error && !parsed.answered)
		error = complete(&options, parsed.operands);
	if (error || parsed.answered)
		return cli_exit_status(error, error && error->errnum == ENOTSUP ? EXIT_CANNOT_RECORD
										: EXIT_USAGE);
	if (options.request.kind) {
		error = remote_run(&options.request, &options.recorder.output,
				   options.recorder.quiet);
		return cli_exit_status(error, error && error->errnum == ESRCH ? EXIT_NOT_RUNNING
									      : EXIT_USAGE);
	}
	struct detach detach;
	if (options.is_daemon) {
		int status = 0;
		error = detach_fork(&detach, &status);
		if (error || status >= 0)
			return error ? cli_exit_status(error, EXIT_CANNOT_RECORD) : status;
		options.recorder.detach = &detach;
	}
	struct recorder_result result = {0};
	error = record_samples(&options.recorder, &options.events, &options.labels, &result);
	if (error)
		return cli_exit_status(error, (int)result.failure);
	return options.recorder.exit_with_command ? result.command_status : 0;
}
