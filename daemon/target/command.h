/* A command that is forked early and waits, so that events can be attached before it runs. */
#ifndef OPLITE_DAEMON_TARGET_COMMAND_H
#define OPLITE_DAEMON_TARGET_COMMAND_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "lib/base/file.h"

/* What a command inherits from whoever started us, and what we then change for ourselves. */
struct inheritance {
	sigset_t mask;
	struct sigaction on_pipe, on_file_size, on_child;
	struct rlimit descriptors;
};

struct command {
	const struct inheritance *inheritance; /* if it is forked after those changes; else NULL */
	struct path file;                      /* as found on PATH */
	pid_t pid;                             /* 0 if there is none, or once it has been reaped */
	pid_t holder; /* the process that command_fork_again left behind, or 0 */
	int channel;
	bool released;
	int status;          /* as from wait, once reaped */
	struct rusage usage; /* likewise */
};

/* What a command gets in place of its arguments as typed and of our environment. Either may be
 * NULL. */
struct launch {
	char *const *argv, *const *environment;
};

#define COMMAND_NONE ((struct command){.channel = -1})

void inheritance_save(struct inheritance *inheritance);
/* As a shell would. */
struct error *command_find(const char *name, struct path *file);
/* Call this before changing signals, limits or descriptors: the command keeps the caller's. */
struct error *command_prepare(struct command *command, char *const *argv, struct launch launch);
/*
 * Before it is released: replaces its process by a fork, which inherits the events that are open.
 * The first process sleeps until command_deinit. If it cannot fork, it stays the command.
 */
struct error *command_fork_again(struct command *command);
/* Lets it run, and waits to hear that its exec has worked. */
struct error *command_release(struct command *command);
/* Reaps it if it has ended. */
bool command_has_ended(struct command *command);
/* Whether its exec will detach perf events, as begin_new_exec does if it gains privilege. */
bool command_gains_privilege(const struct command *command);
/* Its status as a shell would give it. */
int command_exit_code(const struct command *command);
/* Says so on stderr, in OProfile's words, if it failed. */
void command_report_failure(const struct command *command);
/* Kills and reaps it if it is still there. */
void command_deinit(struct command *command);

#endif
