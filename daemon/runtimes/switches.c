#include "daemon/runtimes/switches.h"

#include <fnmatch.h>

#include "daemon/runtimes/node_switch.h"
#include "daemon/runtimes/python_sources.h"
#include "lib/base/file.h"
#include "lib/symbols/jit/jitdump_format.h"

/*
 * The leading zeros tell our settings from the same ones in a user's script. In .NET, 2 is the
 * jitdump alone; every version reads COMPlus_, and a user's DOTNET_ overrides it.
 */
#define PYTHON_SWITCH "PYTHONPERFSUPPORT=01"
#define DOTNET_SWITCH "COMPlus_PerfMapEnabled=02"
/* By default .NET 10 dumps whole blocks of stubs, meets an unmapped page in one, and gives up. */
#define DOTNET_STUBS_SWITCH "COMPlus_PerfMapStubGranularity=2"

#define for_each_string(string, strings)                                                           \
	for (const char *(string) = (strings)->data;                                               \
	     (string) && (string) < (strings)->data + (strings)->length;                           \
	     (string) += strlen(string) + 1)

void switches_deinit(struct switches *switches)
{
	vector_free(&switches->arguments);
	vector_free(&switches->environment);
	pool_deinit(&switches->strings);
}

/* Replaces the variable of that name. */
static struct error *set_variable(struct switches *switches, const char *setting)
{
	TRY_ALLOC(setting);
	vector_for_each(variable, &switches->environment) {
		if (!strncmp(*variable, setting, strcspn(setting, "=") + 1)) {
			*variable = setting;
			return NULL;
		}
	}
	return vector_push(&switches->environment, setting);
}

static bool is_set(const char *name)
{
	return *or_empty(getenv(name));
}

static struct error *switch_on_node(struct switches *switches, char *const *argv,
				    const char *folder)
{
	struct text value DEINIT(text_deinit) = {0};
	TRY(node_switch_make(argv, folder, &value, &switches->node_options));
	if (!value.length)
		return NULL;
	return set_variable(
		switches, pool_format(&switches->strings, "NODE_OPTIONS=%s", text_string(&value)));
}

static struct error *switch_on_java(struct switches *switches, const char *agent_folder)
{
	const char *users = or_empty(getenv("JDK_ALTERNATE_VM"));
	/* Under another operf --jit, it is ours already. */
	if (*users && access(path_format("%s/" JVM_AGENT_FILE, users).text, F_OK))
		TRY(set_variable(switches,
				 pool_format(&switches->strings, USERS_JVM_VARIABLE "=%s", users)));
	return set_variable(switches,
			    pool_format(&switches->strings, "JDK_ALTERNATE_VM=%s", agent_folder));
}

static bool takes_java_value(const char *option)
{
	static const char *const options[] = {"-cp",
					      "-classpath",
					      "-p",
					      "--*-path",
					      "--add-*",
					      "--limit-modules",
					      "--patch-module",
					      "--source",
					      "--enable-native-access"};
	for (size_t i = 0; !strchr(option, '=') && i < ARRAY_LENGTH(options); i++) {
		if (!fnmatch(options[i], option, 0))
			return true;
	}
	return false;
}

/* `java -server` ignores JDK_ALTERNATE_VM, which leads to the server VM anyway. */
static struct error *copy_arguments(struct switches *switches, char *const *argv, bool has_agent)
{
	bool is_for_launcher =
		has_agent && !strcmp(base_name(argv[0]), "java") && !is_set("JDK_ALTERNATE_VM");
	TRY(vector_push(&switches->arguments, argv[0]));
	for (char *const *word = argv + 1; *word; word++) {
		if (is_for_launcher && !strcmp(*word, "-server"))
			continue;
		if ((**word != '-' && **word != '@' && !takes_java_value(word[-1])) ||
		    starts_with(*word, "--module="))
			is_for_launcher = false;
		TRY(vector_push(&switches->arguments, *word));
	}
	return NULL;
}

struct error *switches_make(struct switches *switches, char *const *argv, const char *agent_folder,
			    const char *node_folder)
{
	TRY(copy_arguments(switches, argv, agent_folder != NULL));
	for (char **variable = environ; *variable; variable++)
		TRY(vector_push(&switches->environment, *variable));
	switches->mark = pool_format(&switches->strings, "OPLITE_JIT=%d", getpid());
	TRY(set_variable(switches, switches->mark));
	if (!is_set("PYTHONPERFSUPPORT"))
		TRY(set_variable(switches, PYTHON_SWITCH));
	if (!is_set("COMPlus_PerfMapEnabled"))
		TRY(set_variable(switches, DOTNET_SWITCH));
	if (!is_set("COMPlus_PerfMapStubGranularity"))
		TRY(set_variable(switches, DOTNET_STUBS_SWITCH));
	TRY(switch_on_node(switches, argv, node_folder));
	if (agent_folder)
		TRY(switch_on_java(switches, agent_folder));
	TRY(vector_push(&switches->arguments, NULL));
	return vector_push(&switches->environment, NULL);
}

static unsigned asked_by_option(const char *option, const char *previous)
{
	static const struct {
		const char *pattern;
		unsigned files;
	} options[] = {
		{"-*Xperf", PYTHON_MAP},
		{"*perf-basic-prof*", NODE_MAP | NODE_LOG},
		{"*--perf-prof*", NODE_DUMP | NODE_LOG},
		{"--prof", NODE_LOG},
		{"--prof-cpp", NODE_LOG},
		{"--ll-prof", NODE_LOG},
		{"--log", NODE_LOG},
		{"--log-all", NODE_LOG},
		{"--log-code*", NODE_LOG},
		{"--log-deopt", NODE_LOG},
		{"--log-feedback-vector", NODE_LOG},
		{"--log-*-events", NODE_LOG},
		{"--log-ic", NODE_LOG},
		{"--log-maps*", NODE_LOG},
		{"--log-source-*", NODE_LOG},
		{"--trace-ic", NODE_LOG},
		{"--trace-maps*", NODE_LOG},
	};
	unsigned files = !strcmp(option, "perf") && !fnmatch("-*X", previous, 0) ? PYTHON_MAP : 0;
	for (size_t i = 0; *option == '-' && i < ARRAY_LENGTH(options); i++)
		files |= fnmatch(options[i].pattern, option, 0) ? 0 : options[i].files;
	return files;
}

/* Also looks inside each string, which may be a shell's script. V8 takes _ for -. */
static unsigned asked_by(const char *strings, size_t size)
{
	char *words CLEANUP(free) = calloc(1, size + 1);
	if (!words)
		return ~0U;
	for (size_t i = 0; i < size; i++)
		words[i] = (char)(!strings[i] ? ' ' : strings[i] == '_' ? '-' : strings[i]);
	unsigned files = 0;
	const char *previous = "";
	for (char *rest = words, *word; (word = strsep(&rest, " \t\n\"';="));) {
		files |= asked_by_option(word, previous);
		previous = *word ? word : previous;
	}
	return files;
}

static unsigned judge_node_options(const struct switches *switches, const char *options)
{
	const char *ours = switches->node_options ? strstr(options, switches->node_options) : NULL;
	if (!ours)
		return 0;
	const char *after = ours + strlen(switches->node_options);
	return (NODE_MAP | NODE_DUMP | NODE_LOG) & ~asked_by(options, (size_t)(ours - options)) &
	       ~asked_by(after, strlen(after));
}

unsigned switches_judge(const struct switches *switches, const struct text *arguments,
			const struct text *environment)
{
	unsigned caused = AGENT_DUMP, asked = asked_by(arguments->data, arguments->length);
	for_each_string(argument, arguments)
	{
		asked |= strstr(argument, PYTHON_MAP_FUNCTION) ? PYTHON_MAP : 0;
	}
	bool is_descendant = false;
	for_each_string(variable, environment)
	{
		is_descendant |= !strcmp(variable, switches->mark);
		if (!strcmp(variable, PYTHON_SWITCH))
			caused |= PYTHON_MAP;
		else if (!strcmp(variable, DOTNET_SWITCH))
			caused |= DOTNET_FILES;
		else if (starts_with(variable, "DOTNET_PerfMapEnabled="))
			asked |= DOTNET_FILES;
		else if (starts_with(variable, "NODE_OPTIONS="))
			caused |= judge_node_options(switches, variable);
	}
	return is_descendant ? caused & ~asked : 0;
}
