/*
 * daemon/target/ is what a recording watches, and for how long: a command, processes, CPUs or a
 * cgroup. It forks and signals the command, takes over the signals that end a run, reads /proc and
 * the cgroup tree, and opens mapped files. It opens a perf event only to test for permission, and
 * touches no ring buffer or database.
 */
#ifndef OPLITE_DAEMON_TARGET_TARGET_H
#define OPLITE_DAEMON_TARGET_TARGET_H

#include <signal.h>

#include "daemon/target/command.h"
#include "daemon/target/proc.h"

struct target_options {
	char *const *argv; /* NULL if no command is run */
	struct launch launch;
	int_list pids, tids;
	bool no_children; /* leave out the descendants that `pids` have already */
	bool system_wide;
	const char *cgroup;
	int_list cpus; /* empty for all */
	uint64_t duration;
};

/* Whether events follow CPUs, and not tasks. */
static inline bool target_is_whole_cpus(const struct target_options *options)
{
	return options->system_wide || options->cgroup;
}

void target_options_deinit(struct target_options *options);
/* Adds words such as "process 12", or the command. */
void target_describe(const struct target_options *options, struct text *text);

/*
 * Those of `pids` that run, and then their descendants. Descendants that this user may not watch
 * are left out, and added to `refused` unless that is NULL.
 */
struct error *target_list_processes(const struct target_options *options, int_list *processes,
				    int_list *refused);

/* That its threads and CPUs exist, and at least one of its processes. */
struct error *target_check(const struct target_options *options);

/*
 * Otherwise the database could get descriptor 0 to 2, and our messages. A command finds them
 * closed.
 */
void occupy_standard_descriptors(void);

struct target {
	const struct target_options *options;
	struct command command;
	int_list processes; /* as target_list_processes first gave them */
	struct cpu_times noted_times;
	uint64_t next_noted_age;
	int cgroup_fd;
	int signal_fd; /* a signalfd; when readable, call target_should_stop */
	uint64_t deadline;
	/* Reading /proc is costly, so a caller that gets EXIT records may poll this seldom. */
	uint64_t look_interval, last_look;
	uint64_t kill_time; /* 0 until the command has been asked to end */
	sigset_t callers_mask;
	int stop_signal;
	bool stop_is_from_terminal;
};

/*
 * Checks that the target exists, forks its command, then takes over the signals and raises the
 * limit on descriptors. Call target_deinit even if it fails.
 */
struct error *target_prepare(struct target *target, const struct target_options *options);
/* After target_finish: forks the command anew, with what was saved before target_prepare. */
struct error *target_prepare_again(struct target *target, const struct inheritance *inheritance);
/* Releases the command, if any, and starts the clock of --duration. */
struct error *target_start(struct target *target);
bool target_should_stop(struct target *target);
/* The time to wait, which is at most `longest`, before asking again. */
uint64_t target_time_to_wait(const struct target *target, uint64_t longest);
/* So far, of its command or processes and the children that they have reaped. */
struct cpu_times target_cpu_times(const struct target *target);
/* A process's CPU times vanish when it is reaped, so they are read at growing intervals. */
void target_note_cpu_times(struct target *target, uint64_t age);
/* Passes the signal on to a command that still runs. */
void target_ask_to_end(struct target *target);
/* Waits out the command's grace period, or for a second signal, and then kills it. */
void target_finish(struct target *target);
/* After target_ask_to_end: whether there was a command, and neither we nor the user ended it. */
bool target_ended_by_itself(const struct target *target);
/* Says if the command failed, unless we ended it because its time was up. */
void target_report_failure(const struct target *target);
void target_deinit(struct target *target);

#endif
