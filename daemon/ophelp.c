/* ophelp: lists and checks events, and says what this machine can do. */
#include <inttypes.h>
#include <strings.h>

#include "daemon/help/doctor.h"
#include "daemon/help/listing.h"
#include "daemon/self_test/self_test.h"
#include "lib/base/file.h"
#include "lib/base/machine.h"
#include "lib/base/parse.h"
#include "lib/cli/cli.h"
#include "libpfm-glue/catalog.h"

enum {
	OPTION_SEARCH = CLI_LONG_ONLY,
	OPTION_TRACEPOINTS,
	OPTION_ENCODE,
	OPTION_DOCTOR,
	OPTION_SELF_TEST,
	OPTION_CALLGRAPH,
};

/* OProfile's rule for the least count with call graphs. */
enum {
	CALLGRAPH_COUNT_FACTOR = 15
};

static const struct cli_option option_table[] = {
	{.help = "Finding events (default: list them all)"},
	{OPTION_SEARCH, "search", "WORD", "those with WORD in a name, mask or description"},
	{OPTION_TRACEPOINTS, "tracepoints", NULL, "list the tracepoints too"},
	{'c', "cpu-type", "TYPE", "for another CPU, such as skl or i386/skylake"},
	{'X', "xml", NULL, "list them as XML"},
	{.help = "Checking"},
	{OPTION_DOCTOR, "doctor", NULL, "what this machine and user can do, and the fixes"},
	{OPTION_SELF_TEST, "self-test", NULL, "whether the hardware counters give right answers"},
	{OPTION_ENCODE, "encode", "EVENT", "the event's perf_event attributes, without opening it"},
	{'e', "check-events", NULL, "check the events that follow, and number them"},
	{'i', "ignore-count", NULL, "events have no count field, as for " OCOUNT},
	{OPTION_CALLGRAPH, "callgraph", "DEPTH", "if not 0, counts must be 15 times the least"},
	{.help = "For scripts"},
	{'r', "get-cpu-type", NULL, "this CPU's type"},
	{'d', "get-default-event", NULL, "a full specification of the cycles event"},
	{'u', "unit-mask", NULL, "the unit mask of the event that follows"},
	{'E', "extra-mask", NULL, "its bits beyond the code and unit mask"},
};

struct options {
	int action; /* the id of the option that chose it, or 0 */
	const char *subject, *cpu_type;
	struct listing_options listing;
	enum event_use use;
	uint64_t callgraph;
	enum self_test_result self_test;
};

static struct error *on_option(void *context, int id, const char *value)
{
	struct options *options = context;
	switch (id) {
	case 'c':
		options->cpu_type = value;
		return NULL;
	case 'X':
		options->listing.as_xml = true;
		return NULL;
	case OPTION_TRACEPOINTS:
		options->listing.with_tracepoints = true;
		return NULL;
	case 'i':
		options->use = EVENT_COUNTING;
		return NULL;
	case OPTION_CALLGRAPH:
		return parse_in_range(value, 0, INT32_MAX, &options->callgraph);
	default:
		if (options->action && options->action != id)
			return error_new("this asks a second question; ask one at a time");
		options->action = id;
		options->subject = value;
		return NULL;
	}
}

static const struct cli_command ophelp = {
	.name = OPHELP,
	.usage = OPHELP " [OPTION]... [EVENT]...",
	.summary = "Lists the events that " OPERF " and " OCOUNT
		   " take. Given an event, prints its code.",
	.epilogue = "Examples:\n"
		    "  " OPHELP " --search cache\n"
		    "  " OPHELP " --encode CPU_CLK_UNHALTED:900000:0:1:0\n"
		    "  " OPHELP " --doctor\n"
		    "  " OPHELP " --self-test",
	.options = option_table,
	.option_count = ARRAY_LENGTH(option_table),
	.on_option = on_option,
};

static struct error *use_cpu_type(const char *type)
{
	static const char *const oprofile_types[][2] = {
		{"i386/sandybridge", "snb"},
		{"i386/ivybridge", "ivb"},
		{"i386/haswell", "hsw"},
		{"i386/broadwell", "bdw"},
		{"i386/skylake", "skl"},
		{"i386/goldmont", "glm"},
		{"i386/silvermont", "slm"},
		{"i386/arch_perfmon", "ix86arch"},
		{"x86-64/generic", "amd64_fam17h_zen1"},
		{"arm/armv8-ca53", "arm_ac53"},
		{"arm/armv8-ca57", "arm_ac57"},
		{"icelake", "icl"},
		{"sapphirerapids", "spr"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(oprofile_types); i++) {
		if (!strcasecmp(base_name(type), base_name(oprofile_types[i][0])))
			type = oprofile_types[i][1];
	}
	return catalog_force_cpu_type(type);
}

static void print_encoding(const struct event_spec *event)
{
	printf("type=%" PRIu32 " config=0x%" PRIx64 " config1=0x%" PRIx64 " config2=0x%" PRIx64,
	       event->code.type, event->code.config, event->code.config1, event->code.config2);
	if (event->period)
		printf(" period=%" PRIu64, event->period);
	else if (event->frequency)
		printf(" freq=%" PRIu64, event->frequency);
	printf(" exclude_kernel=%d exclude_user=%d precise_ip=", !event->kernel, !event->user);
	if (event->precision < 0)
		printf("best");
	else
		printf("%d", event->precision);
	if (event->code.type == PERF_TYPE_BREAKPOINT)
		printf(" bp_type=%" PRIu32, event->code.breakpoint_type);
	if (event->scale)
		printf(" scale=%.17g", event->scale);
	if (event->unit)
		printf(" unit=%s", event->unit);
	printf(" name=%s\n", event->name);
}

/* x86 keeps the top of a 12-bit code in bits 32 to 35; other CPUs have no mask in the config. */
static uint64_t event_number(const struct event_spec *event)
{
	uint64_t config = event->code.config;
#if defined(__x86_64__) || defined(__i386__)
	if (event->code.type == PERF_TYPE_RAW)
		return (config & 0xff) | (config >> 24 & 0xf00);
#endif
	return config;
}

static struct error *answer_about(const struct options *options, const struct event_spec *event,
				  size_t index)
{
	uint64_t least = event->min_period * CALLGRAPH_COUNT_FACTOR;
	if (options->callgraph && event->period && event->period < least &&
	    event_is_hardware(event))
		return error_new("%s: with call graphs, use a count of at least %" PRIu64,
				 event->text, least);
	if (options->action == OPTION_ENCODE)
		print_encoding(event);
	else if (options->action == 'e')
		printf("%zu ", index);
	else if (options->action == 'u')
		printf("%" PRIu64 "\n", event->unit_mask);
	else if (options->action == 'E')
		printf("%" PRIu64 "\n",
		       event->code.type == PERF_TYPE_RAW ? event->code.config & 0xffff0000 : 0);
	else
		printf("%" PRIu64 "\n", event_number(event));
	return NULL;
}

static struct error *answer_about_events(const struct options *options, char **operands)
{
	struct event_list list DEINIT(event_list_deinit) = {0};
	if (options->action == OPTION_ENCODE)
		TRY(event_list_parse(&list, options->subject, options->use));
	for (; *operands; operands++)
		TRY(event_list_parse(&list, *operands, options->use));
	if (!list.events.count)
		return error_new("name an event after the option");
	if (options->use == EVENT_SAMPLING)
		TRY(event_list_set_rates(&list, 0));
	for (size_t i = 0; i < list.events.count; i++)
		TRY(answer_about(options, &list.events.items[i], i));
	if (options->action == 'e')
		putchar('\n');
	return NULL;
}

static struct error *print_default_event(void)
{
	struct event_list list DEINIT(event_list_deinit) = {0};
	TRY(event_list_add_default(&list));
	printf("%s:100000:0:1:1\n", list.events.items[0].name);
	return NULL;
}

static struct error *print_cpu_type(void)
{
	const char *name, *description;
	struct cpu_info cpu;
	cpu_info_read(&cpu);
	puts(catalog_cpu_type(&name, &description) ? description : cpu.model);
	return NULL;
}

static struct error *answer(struct options *options, char **operands)
{
	const char *forced = getenv("LIBPFM_FORCE_PMU");
	if (options->cpu_type || (forced && *forced))
		TRY(use_cpu_type(options->cpu_type ? options->cpu_type
						   : path_format("%s", forced).text));
	int action = options->action;
	if (action == OPTION_ENCODE || action == 'e' || action == 'u' || action == 'E' ||
	    (!action && *operands))
		return answer_about_events(options, operands);
	if (*operands)
		return error_new("'%s' is one word too many; quote a search for several words",
				 *operands);
	if (action == OPTION_SELF_TEST)
		return run_self_test(stdout, &options->self_test);
	if (action == OPTION_DOCTOR)
		return run_doctor(stdout);
	if (action == 'd' || action == 'r')
		return action == 'd' ? print_default_event() : print_cpu_type();
	options->listing.search = action == OPTION_SEARCH ? options->subject : NULL;
	options->listing.for_this_machine = !options->cpu_type && !options->listing.as_xml;
	return list_events(&options->listing, stdout);
}

int main(int argc, char **argv)
{
	struct options options = {.use = EVENT_SAMPLING};
	struct cli_result parsed;
	struct error *error = cli_parse(&ophelp, argc, argv, &options, &parsed);
	if (!error && !parsed.answered) {
		error = answer(&options, parsed.operands);
		error = error_first(error, cli_close_output(stdout, NULL));
	}
	return error ? cli_exit_status(error, 1) : (int)options.self_test;
}
