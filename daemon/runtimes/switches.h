/* The variables that make runtimes list their code, and which files they are the cause of. */
#ifndef OPLITE_DAEMON_RUNTIMES_SWITCHES_H
#define OPLITE_DAEMON_RUNTIMES_SWITCHES_H

#include "lib/base/pool.h"
#include "lib/base/text.h"

enum runtime_file {
	PYTHON_MAP = 1,
	NODE_MAP = 2,
	NODE_DUMP = 4,
	NODE_LOG = 8, /* V8 opens one for each isolate, as a side effect */
	DOTNET_FILES = 16,
	AGENT_DUMP = 32
};

/* A zeroed one is empty. */
struct switches {
	string_list arguments, environment; /* for exec, so each ends in NULL */
	struct pool strings;
	const char *mark;         /* a variable by which our descendants are known */
	const char *node_options; /* V8's perf options, if we put them before the user's */
};

/* The folders hold the JVM's agent and that of Node.js. Each is NULL if there is none. */
struct error *switches_make(struct switches *switches, char *const *argv, const char *agent_folder,
			    const char *node_folder);
void switches_deinit(struct switches *switches);

/*
 * The runtime_files that a process would write only because of us, and so not those that its own
 * options ask for. Both texts are strings that each end in a NUL, as in /proc.
 */
unsigned switches_judge(const struct switches *switches, const struct text *arguments,
			const struct text *environment);

#endif
