/* optime: times and counts the calls of functions. */
#include "daemon/between/request.h"
#include "daemon/probes/plan/pattern.h"
#include "daemon/probes/plan/planner.h"
#include "daemon/recorder/recorder_options.h"
#include "lib/base/parse.h"
#include "lib/base/subprocess.h"
#include "lib/cli/row_writer.h"
#include "lib/store/dbfile.h"

/* Hits come far faster than samples do. A large machine shares this much among its CPUs. */
enum {
	LARGEST_RING = 16 << 20,
	/* With a stack, each entry takes 32 KiB, and one loss leaves the slowest call untimed. */
	LARGEST_RING_FOR_SLOWEST = 64 << 20,
	SMALLEST_RING = 1 << 20,
	ALL_RINGS = 256 << 20
};

enum {
	OPTION_SYSCALLS = RECORDER_OPTIONS_END,
	OPTION_BETWEEN,
	OPTION_KEY,
	OPTION_DEEPEST_STACK,
	OPTION_CALLEES,
	OPTION_LIST,
	OPTION_IF,
	OPTION_ARG,
	OPTION_SUM,
	OPTION_COUNT_ONLY,
	OPTION_LINES,
	OPTION_TRACE,
	OPTION_ARGS,
	OPTION_SLOWER_THAN,
	OPTION_SLOWEST,
	OPTION_EXITS,
	OPTION_MAX_FUNCTIONS,
	OPTION_MAX_ACTIVE,
	OPTION_BY,
	OPTION_CALLERS,
	OPTION_HISTOGRAM,
	OPTION_FORMAT,
};

static const struct cli_option option_table[] = {
	{.help = "Which calls"},
	{'f', "function", "NAME[@IMAGE],...",
	 "IMAGE is a program, library, module or 'kernel';\nboth parts may have wildcards"},
	{OPTION_CALLEES, "callees", "[=DEPTH]", "also what they call, this far down (default: 1)"},
	{OPTION_SYSCALLS, "syscalls", NULL, "every system call"},
	{OPTION_BETWEEN, "between", "START,END", "from one tracepoint or function to another"},
	{OPTION_KEY, "key", "NAME[=NAME],...",
	 "the fields or arguments that pair them\n(default: thread)"},
	{OPTION_DEEPEST_STACK, "deepest-stack", NULL,
	 "only the kernel stack that uses the most bytes"},
	{OPTION_IF, "if", "CONDITION", "only calls that meet it, such as 'job->kind == 9'"},
	{OPTION_LIST, "list", "NAME[@IMAGE],...", "only show what can be probed"},
	RECORDER_TARGET_OPTIONS,
	{.help = "What to keep"},
	{OPTION_COUNT_ONLY, "count-only", NULL, "counts and callers, but no times"},
	{'g', "stacks", "[=auto|fp|dwarf]", "each call's whole backtrace"},
	{OPTION_LINES, "lines", NULL, "hits and time for each source line"},
	{'e', "events", "EVENT,...", "how far these counters advance in a call"},
	{OPTION_ARG, "arg", "EXPR,...", "a parameter, member or retval, as a key for --by"},
	{OPTION_SUM, "sum", "EXPR,...", "the total of such a value"},
	{OPTION_TRACE, "trace", "[=N]", "the first N calls one by one (default: 100000)"},
	{OPTION_ARGS, "args", NULL, "trace, with arguments and results"},
	{OPTION_SLOWER_THAN, "slower-than", "TIME",
	 "trace only calls that take this long, such as 2ms,\nand the calls beneath them"},
	{OPTION_SLOWEST, "slowest", "N",
	 "the N slowest calls, with arguments, backtraces\nand the calls beneath them"},
	{.help = "How"},
	{OPTION_EXITS, "exits", "METHOD", "auto, return-address or instructions"},
	{OPTION_MAX_FUNCTIONS, "max-functions", "N",
	 "allow this many (default: 10000; 2000 kprobes)"},
	{OPTION_MAX_ACTIVE, "max-active", "N", "calls of a kernel function that are timed at once"},
	RECORDER_METHOD_OPTIONS,
	RECORDER_OUTPUT_OPTIONS,
	{.help = "The report at the end (on stderr after a COMMAND; " OPREPORT
		 " --calls repeats it)"},
	{OPTION_BY, "by", "KEY,...",
	 "by any of thread, process, app, cpu, cgroup\nand the expressions of --arg"},
	{OPTION_CALLERS, "callers", NULL, "by call site"},
	{OPTION_HISTOGRAM, "histogram", NULL, "with the distribution of times"},
	{OPTION_FORMAT, "format", "FORMAT", "text, csv or json, on stdout"},
	{'o', "output-file", "FILE", "write it to FILE; - is stdout"},
	RECORDER_OTHER_OPTIONS,
};

struct options {
	struct recorder_options recorder;
	struct probe_request probes;
	struct between_request between;
	bool finds_deepest_stack, has_call_options;
	bool lists, traces, traces_first, shows_callers, shows_histogram;
	const char *by, *format, *output_file;
};

static void options_deinit(struct options *options)
{
	recorder_options_deinit(&options->recorder);
	event_list_deinit(&options->probes.counters);
	vector_free(&options->probes.functions);
	pool_deinit(&options->probes.strings);
}

static struct error *parse_exits(const char *text, enum exit_method *method)
{
	int index;
	TRY(parse_choice(text,
			 (const char *const[]){"auto", "return-address", "instructions", NULL},
			 "method", &index));
	*method = (enum exit_method)index;
	return NULL;
}

static struct error *on_option(void *context, int id, const char *value)
{
	struct options *all = context;
	struct probe_request *probes = &all->probes;
	all->finds_deepest_stack |= id == OPTION_DEEPEST_STACK;
	all->has_call_options |=
		id == 'f' || id == 'g' || id == 'e' || id == OPTION_STACK_SIZE ||
		(id >= RECORDER_OPTIONS_END && id != OPTION_DEEPEST_STACK && id != OPTION_FORMAT);
	all->lists |= id == OPTION_LIST;
	all->traces |= id == OPTION_TRACE || id == OPTION_ARGS || id == OPTION_SLOWER_THAN;
	all->traces_first |= id == OPTION_TRACE;
	all->shows_callers |= id == OPTION_CALLERS;
	all->shows_histogram |= id == OPTION_HISTOGRAM;
	probes->syscalls |= id == OPTION_SYSCALLS;
	probes->count_only |= id == OPTION_COUNT_ONLY;
	probes->lines |= id == OPTION_LINES;
	probes->arguments |= id == OPTION_ARGS;
	probes->stacks |= id == 'g';
	switch (id) {
	case 'f':
	case OPTION_LIST:
		return pattern_split(&probes->strings, value, &probes->functions);
	case OPTION_BETWEEN:
		return between_parse_events(&all->between, &probes->strings, value);
	case OPTION_KEY:
		return between_parse_key(&all->between, &probes->strings, value);
	case OPTION_IF:
		return expressions_parse(&probes->expressions, &probes->strings, USE_CONDITION,
					 value);
	case OPTION_ARG:
		return expressions_parse(&probes->expressions, &probes->strings, USE_LABEL, value);
	case OPTION_SUM:
		return expressions_parse(&probes->expressions, &probes->strings, USE_SUM, value);
	case OPTION_CALLEES:
		return parse_in_range(*value ? value : "1", 1, MAX_CALLEE_DEPTH,
				      &probes->callee_depth);
	case 'g':
		return stack_options_parse_method(value, &all->recorder.stacks);
	case 'e':
		return event_list_parse(&probes->counters, value, EVENT_COUNTING);
	case OPTION_TRACE:
		return *value ? parse_in_range(value, 1, MAX_TRACE_LIMIT, &probes->trace_limit)
			      : NULL;
	case OPTION_SLOWER_THAN:
		if (*value && !value[strspn(value, "0123456789. ")])
			return error_new("give a unit too, as in %sms or %sus", value, value);
		return parse_positive_duration(value, &probes->slower_than);
	case OPTION_SLOWEST:
		return parse_in_range(value, 1, MAX_SLOWEST, &probes->slowest);
	case OPTION_EXITS:
		return parse_exits(value, &probes->exits);
	case OPTION_MAX_FUNCTIONS:
		return parse_in_range(value, 1, INT32_MAX, &probes->max_functions);
	case OPTION_MAX_ACTIVE:
		return parse_in_range(value, 1, MAX_ACTIVE_CALLS, &probes->max_active);
	case OPTION_BY:
		all->by = value;
		return NULL;
	case OPTION_FORMAT:
		all->format = value;
		return parse_output_format(value, &(enum output_format){FORMAT_TEXT});
	case 'o':
		TRY(parse_path(value, &all->output_file));
		return dbfile_protect(value);
	default:
		return recorder_on_option(&all->recorder, id, value);
	}
}

static const struct cli_command optime = {
	.name = OPTIME,
	.usage = OPTIME
	" -f NAME[@IMAGE] | --syscalls  [OPTION]... COMMAND [ARG]...\n"
	"       " OPTIME
	" -f NAME[@IMAGE] | --syscalls  [OPTION]... --pid PID,... | --system-wide\n"
	"       " OPTIME
	" --between START,END [--key NAME,...]  [OPTION]... COMMAND | --pid PID,... | -s\n"
	"       " OPTIME " --list NAME[@IMAGE] [COMMAND | --pid PID,...]",
	.summary = "Times and counts every call of a function, and tells who makes them.",
	.epilogue = "Examples:\n"
		    "  " OPTIME " -f parse_row ./app data.csv\n"
		    "  " OPTIME " -f malloc@libc.so.6 --callers -p 1234\n"
		    "  " OPTIME " -f vfs_read@kernel -f 'nfs_*@nfs' -s --duration 10s\n"
		    "  " OPTIME " --syscalls make",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.runs_command = true,
	.on_option = on_option,
};

static struct error *check_request(const struct options *all)
{
	const struct probe_request *probes = &all->probes;
	if (all->finds_deepest_stack && all->has_call_options)
		return error_new(
			"--deepest-stack slows every kernel function, so it takes no option about calls; record those in another run, with --append");
	if (all->finds_deepest_stack)
		return all->recorder.target.cpus.count || all->recorder.target.cgroup
			       ? error_new(
					 "the stack tracer sees every task and CPU; give --deepest-stack a command, --pid or --system-wide")
			       : NULL;
	if (!probes->functions.count && !probes->syscalls)
		return error_new("name what to time, with -f FUNCTION or --syscalls; see " OPTIME
				 " --help");
	const char *needs_exits = probes->lines                     ? "--lines"
				  : probes->slower_than             ? "--slower-than"
				  : probes->slowest                 ? "--slowest"
				  : probes->expressions.uses_result ? "retval"
				  : probes->counters.events.count   ? "--events"
				  : all->shows_histogram            ? "--histogram"
				  : probes->callee_depth            ? "--callees"
				  : probes->exits                   ? "--exits"
								    : NULL;
	if (probes->count_only && needs_exits)
		return error_new(
			"%s needs to see calls end, which --count-only does not; choose one",
			needs_exits);
	if (probes->slowest && all->traces_first)
		return error_new(
			"--trace keeps the first calls, and --slowest the slowest; choose one");
	if (probes->expressions.count && (probes->lines || probes->counters.events.count))
		return error_new("%s cannot be used with %s; record them one at a time",
				 expression_option(probes->expressions.items),
				 probes->lines ? "--lines" : "--events");
	if (probes->callee_depth && probes->expressions.uses_result)
		return error_new(
			"--callees counts callees before retval is known; use --slowest or "
			"--args to see results, or choose calls by a parameter");
	if (probes->lines && !probes->functions.count)
		return error_new("--lines needs a function; name it with -f");
	if (probes->callee_depth && !probes->functions.count)
		return error_new("--callees needs a function; name it with -f");
	if (all->shows_callers && !probes->functions.count && !probes->stacks)
		return error_new("the callers of system calls are known only with --stacks");
	if (probes->counters.events.count > MAX_COUNTERS)
		return error_new("--events takes at most %d, as they must all count at once",
				 MAX_COUNTERS);
	return NULL;
}

static struct error *check_between(struct options *all)
{
	TRY(between_complete(&all->between, &all->probes));
	if (all->shows_callers && !all->probes.stacks &&
	    between_is_tracepoint(&all->between, SIDE_START))
		return error_new("the callers of a tracepoint are known only with --stacks");
	return NULL;
}

static size_t ring_pages(const struct probe_request *probes)
{
	size_t bytes = probes->slowest ? LARGEST_RING_FOR_SLOWEST : LARGEST_RING;
	while (bytes > SMALLEST_RING && bytes * (size_t)sysconf(_SC_NPROCESSORS_CONF) > ALL_RINGS)
		bytes /= 2;
	return bytes / (size_t)getpagesize();
}

static struct error *complete(struct options *all, char **operands)
{
	struct recorder_options *options = &all->recorder;
	TRY(expressions_complete_by(&all->probes.expressions, &all->probes.strings, &all->by));
	if (all->probes.slowest && !all->probes.stacks)
		TRY(on_option(all, 'g', ""));
	all->probes.arguments |= all->probes.slowest != 0;
	bool is_between = all->between.events[SIDE_START] || all->between.part_count;
	TRY(is_between && !all->finds_deepest_stack ? check_between(all) : check_request(all));
	TRY(recorder_options_finish(options, operands));
	if (all->traces && !all->probes.trace_limit)
		all->probes.trace_limit = DEFAULT_TRACE_LIMIT;
	vector_for_each(counter, &all->probes.counters.events)
		counter->group = 1;
	if (options->stacks.method == STACKS_LBR)
		return error_new("a probe has no call stack from the LBR; write --%s alone",
				 options->stacks_option);
	TRY(stack_options_complete(&options->stacks, options->stacks_option));
	return recorder_options_set_ring(options, ring_pages(&all->probes));
}

static struct error *list(struct options *all, char **operands)
{
	struct target_options *wanted = &all->recorder.target;
	struct target target = {.options = wanted};
	wanted->argv = *operands ? operands : NULL;
	wanted->system_wide |= !wanted->argv && !wanted->pids.count;
	if (wanted->argv)
		TRY(command_find(*operands, &target.command.file));
	TRY(target_check(wanted));
	struct plan plan DEINIT(plan_deinit);
	plan_init(&plan, &all->probes);
	struct error *error = target_list_processes(wanted, &target.processes, NULL);
	error = error ? error : plan_list(&plan, &target, &all->recorder.finder, stdout);
	vector_free(&target.processes);
	return error_first(error, cli_close_output(stdout, NULL));
}

static bool asks_for_report(const struct options *all)
{
	return all->format || all->output_file;
}

static struct error *show_report(const struct options *all)
{
	struct path program = sibling_program("optime", "opreport");
	const struct output_options *output = &all->recorder.output;
	const char *argv[16] = {program.text,
				all->finds_deepest_stack ? "--deepest-stack" : "--calls"};
	size_t count = 2;
	if (output->database || output->session_dir) {
		argv[count++] = output->database ? "--db" : "--session-dir";
		argv[count++] = output->database ? output->database : output->session_dir;
	}
	struct text trace DEINIT(text_deinit) = {0};
	for (size_t i = 2; i < count; i++) {
		text_add(&trace, " ");
		text_add_shell_word(&trace, argv[i]);
	}
	if (all->by) {
		argv[count++] = "--by";
		argv[count++] = all->by;
	}
	bool is_plain = !all->by && !all->shows_callers && !all->shows_histogram;
	bool shows_slowest = all->probes.slowest && is_plain;
	if (shows_slowest)
		argv[count++] = "--slowest";
	else if (all->probes.callee_depth && is_plain && !all->probes.stacks &&
		 !all->probes.lines && !all->probes.counters.events.count)
		argv[count++] = "--tree";
	else if (all->shows_callers || (all->probes.stacks && !all->probes.slowest))
		argv[count++] = all->shows_callers ? "--callers" : "--stacks";
	if (all->shows_histogram)
		argv[count++] = "--histogram";
	if (all->format) {
		argv[count++] = "--format";
		argv[count++] = all->format;
	}
	if (all->output_file) {
		argv[count++] = "--output-file";
		argv[count++] = all->output_file;
	}
	/* Standard output is the command's, and may be a file or a pipe that holds its data. */
	if (all->recorder.target.argv && !asks_for_report(all) &&
	    dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return error_os(errno, "cannot write to standard error");
	TRY(subprocess_run(argv));
	if ((all->traces || all->probes.slowest) && !shows_slowest && !all->recorder.quiet)
		cli_say("next, run: " OPREPORT " %s%s",
			all->probes.slowest  ? "--slowest"
			: all->probes.stacks ? "--trace --stacks"
					     : "--trace",
			text_string(&trace));
	return NULL;
}

int main(int argc, char **argv)
{
	struct options options DEINIT(options_deinit) = {
		.recorder = {.argv = argv, .stacks_option = "stacks"},
		.probes.btf_reader = &kernel_btf_reader,
		.probes.decoder = &native_instruction_decoder};
	struct cli_result parsed;
	struct error *error = cli_parse(&optime, argc, argv, &options, &parsed);
	if (!error && !parsed.answered)
		error = options.lists ? list(&options, parsed.operands)
				      : complete(&options, parsed.operands);
	if (error || parsed.answered || options.lists)
		return cli_exit_status(error, EXIT_USAGE);
	struct recorder_result result = {0};
	error = options.finds_deepest_stack ? record_deepest_stack(&options.recorder, &result)
		: options.between.events[SIDE_START]
			? record_intervals(&options.recorder, &options.between, &options.probes,
					   &result)
			: record_calls(&options.recorder, &options.probes, &result);
	if (error)
		return cli_exit_status(error, (int)result.failure);
	if ((!options.recorder.quiet || asks_for_report(&options)) &&
	    (error = show_report(&options)))
		return cli_exit_status(
			error_wrap(error, "the calls are saved, but cannot be shown"), EXIT_USAGE);
	return options.recorder.exit_with_command ? result.command_status : 0;
}
