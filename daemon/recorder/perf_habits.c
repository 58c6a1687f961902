#include "daemon/recorder/perf_habits.h"

#include <ctype.h>
#include <getopt.h>

#include "daemon/target/command.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

struct habit {
	const char *word, *advice;
};

#define COUNT_ADVICE "a count is part of the event, as in -e cycles:100000"
#define OUTPUT_ADVICE "write --db FILE"

const struct cli_hint perf_option_hints[] = {
	{"--call-graph", "write -g, or --callgraph=fp, --callgraph=dwarf or --callgraph=lbr"},
	{"-b", "write --branches"},
	{"--branch-any", "write --branches"},
	{"-j", "write --branches=KIND,..."},
	{"--branch-filter", "write --branches=KIND,..."},
	{"--output", OUTPUT_ADVICE},
	{"-o", OUTPUT_ADVICE},
	{"--count", COUNT_ADVICE},
	{"--all-cpus", "write --system-wide"},
	{"--ldlat", "write --memory=ldlat=CYCLES"},
	{"--data", "write --memory; page faults have their data address already"},
	{"--mmap-pages", "write --ring-pages N"},
	{0},
};

static const struct habit subcommands[] = {
	{"record", "leave it out, as in '" OPERF " -g COMMAND'"},
	{"report", "run " OPREPORT},
	{"annotate", "run " OPANNOTATE},
	{"list", "run " OPHELP},
	{"mem", "write --memory"},
	{"c2c", "write --memory, and then run " OPREPORT " --sharing"},
};

struct error *perf_habit_of_count(struct error *error, bool has_c)
{
	if (!has_c || !starts_with(error->message, "unknown option") || optopt >= 128 ||
	    !isdigit(optopt))
		return error;
	error_free(error);
	return error_new("-c COUNT is perf's option; here, " COUNT_ADVICE);
}

static bool is_program(const char *name)
{
	struct path file;
	struct error *missing CLEANUP(error_free) = command_find(name, &file);
	return !missing || !access(name, F_OK);
}

struct error *perf_habit_of_value(const char *option, const char *word)
{
	return is_program(word) ? NULL
				: error_new("write --%s=%s, with the equals sign", option, word);
}

struct error *perf_habit_of_command(char **operands, bool has_c)
{
	const char *word = *operands;
	if (!word || is_program(word))
		return NULL;
	uint64_t count;
	if (has_c && parse_unsigned(word, &count))
		return error_new(
			"-c is --separate-cpu here, and takes no count; write -e cycles:%s", word);
	for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++) {
		if (!strcmp(word, subcommands[i].word))
			return error_new("'%s' is perf's subcommand, and " OPERF " has none; %s",
					 word, subcommands[i].advice);
	}
	return NULL;
}
