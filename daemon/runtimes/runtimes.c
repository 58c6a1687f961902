#include "daemon/runtimes/runtimes.h"

#include "daemon/runtimes/node_switch.h"
#include "lib/cli/cli.h"
#include "lib/symbols/jit/jitdump_format.h"

/* It is installed in ../lib/oplite from the commands, and built in agent/ beside them. */
static struct path find_agent_folder(const char *file)
{
	static const char *const places[] = {"agent", "../lib/" PACKAGE};
	struct path commands = path_parent(path_absolute("/proc/self/exe").text);
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		struct path folder = path_format("%s/%s", commands.text, places[i]);
		if (!access(path_format("%s/%s", folder.text, file).text, R_OK))
			return path_absolute(folder.text);
	}
	return (struct path){0};
}

static struct path find_jvm_agent_folder(void)
{
	return *find_agent_folder("libjvm.so").text ? find_agent_folder(JVM_AGENT_FILE)
						    : (struct path){0};
}

#define NO_AGENT "this installation has no JVM agent; build " PACKAGE " where a JDK is installed"

struct error *runtimes_prepare(struct runtimes *runtimes, struct target_options *options)
{
	if (!options->argv)
		return NULL;
	struct path folder = find_jvm_agent_folder();
	if (!*folder.text && !strcmp(base_name(options->argv[0]), "java"))
		cli_say("warning: Java's code will have no names: " NO_AGENT);
	struct path node = find_agent_folder(NODE_PRELOAD_FILE);
	TRY(switches_make(&runtimes->switches, options->argv, *folder.text ? folder.text : NULL,
			  *node.text ? node.text : NULL));
	options->launch = (struct launch){(char *const *)runtimes->switches.arguments.items,
					  (char *const *)runtimes->switches.environment.items};
	return NULL;
}

static struct error *attach(struct runtimes *runtimes, int pid)
{
	struct path folder = find_jvm_agent_folder();
	if (!*folder.text)
		return error_new(NO_AGENT);
	TRY(vector_push(&runtimes->attached, ATTACHED_JVM_NONE));
	return jvm_attach(pid, path_format("%s/" JVM_AGENT_FILE, folder.text).text,
			  &runtimes->attached.items[runtimes->attached.count - 1]);
}

struct error *runtimes_start(struct runtimes *runtimes, const struct target *target)
{
	if (target->options->argv)
		return leftovers_create(&runtimes->switches, !target_is_whole_cpus(target->options),
					&runtimes->leftovers);
	bool has_jvm = false;
	vector_for_each(pid, &target->processes) {
		if (!jvm_is_in(*pid))
			continue;
		has_jvm = true;
		struct error *error CLEANUP(error_free) = attach(runtimes, *pid);
		if (error)
			cli_say("warning: cannot load the agent into the JVM %d: %s", *pid,
				error->message);
	}
	if (!has_jvm)
		cli_say("warning: --jit found no HotSpot JVM to attach to; Python, Node.js and .NET "
			"have to be started by " OPERF " --jit COMMAND");
	return NULL;
}

void runtimes_deinit(struct runtimes *runtimes)
{
	leftovers_finish(TAKE(runtimes->leftovers));
	vector_for_each(jvm, &runtimes->attached)
		jvm_detach(jvm);
	vector_free(&runtimes->attached);
	switches_deinit(&runtimes->switches);
}
