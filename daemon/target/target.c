#include "daemon/target/target.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "daemon/target/cgroups.h"
#include "lib/base/clock.h"
#include "lib/base/machine.h"
#include "lib/cli/cli.h"
#include "libpfm-glue/open/negotiate.h"

enum {
	GRACE_SECONDS = 3
};

void target_options_deinit(struct target_options *options)
{
	vector_free(&options->pids);
	vector_free(&options->tids);
	vector_free(&options->cpus);
}

static void add_numbers(struct text *text, const char *one, const char *many, const int_list *list)
{
	vector_for_each(number, list) {
		if (number == list->items)
			text_add(text, "%s %d", list->count == 1 ? one : many, *number);
		else
			text_add(text, ",%d", *number);
	}
}

void target_describe(const struct target_options *options, struct text *text)
{
	if (options->cgroup)
		text_add(text, "cgroup %s", options->cgroup);
	else if (options->system_wide)
		text_add(text, "the whole system");
	add_numbers(text, "process", "processes", &options->pids);
	add_numbers(text, "thread", "threads", &options->tids);
	for (char *const *word = options->argv; word && *word; word++) {
		if (text->length)
			text_add(text, word == options->argv ? " while running " : " ");
		text_add_shell_word(text, *word);
	}
	add_numbers(text, ", on CPU", ", on CPUs", &options->cpus);
}

static bool may_watch(int pid)
{
	struct perf_event_attr attr = dummy_event_attr();
	attr.disabled = 1;
	int fd CLEANUP(close) = perf_open(&attr, pid, -1, -1, 0);
	return fd >= 0 || (errno != EACCES && errno != EPERM);
}

struct error *target_list_processes(const struct target_options *options, int_list *processes,
				    int_list *refused)
{
	int_list all CLEANUP_VECTOR = {0};
	vector_for_each(pid, &options->pids) {
		if (proc_is_running(*pid) && !int_list_contains(&all, *pid))
			TRY(vector_push(&all, *pid));
	}
	size_t listed = all.count;
	if (listed && !options->no_children)
		TRY(proc_add_descendants(&all));
	for (size_t i = 0; i < all.count; i++) {
		int_list *list = i < listed || may_watch(all.items[i]) ? processes : refused;
		if (list)
			TRY(vector_push(list, all.items[i]));
	}
	return NULL;
}

static struct error *find_processes(struct target *target)
{
	int_list refused CLEANUP_VECTOR = {0};
	TRY(target_list_processes(target->options, &target->processes, &refused));
	vector_for_each(pid, &target->options->pids) {
		if (!int_list_contains(&target->processes, *pid))
			cli_say("warning: there is no running process %d, so it is left out", *pid);
	}
	struct text names DEINIT(text_deinit) = {0};
	add_numbers(&names, "process", "processes", &refused);
	/* If the target itself is refused, the error about that is all there is to say. */
	if (refused.count && may_watch(target->processes.items[0]))
		cli_say("warning: leaving out descendant %s, which this user may not watch; use sudo",
			text_string(&names));
	return NULL;
}

static struct error *check_tasks(const struct target_options *options)
{
	bool any_runs = false;
	vector_for_each(pid, &options->pids) {
		int process = proc_process_of(*pid);
		if (process && process != *pid)
			return error_new("%d is a thread of process %d; name the process", *pid,
					 process);
		any_runs |= proc_is_running(*pid);
	}
	if (options->pids.count && !any_runs)
		return error_new("there is no running process %d%s", options->pids.items[0],
				 options->pids.count > 1 ? ", nor any other of the list" : "");
	vector_for_each(tid, &options->tids) {
		if (!proc_thread_is_running(*tid))
			return error_new("there is no running thread %d", *tid);
	}
	return NULL;
}

static struct error *check_cpus(const struct target_options *options)
{
	int_list online CLEANUP_VECTOR = {0}, present CLEANUP_VECTOR = {0};
	if (!options->cpus.count)
		return NULL;
	TRY(cpu_list_read("online", &online));
	TRY(cpu_list_read("present", &present));
	bool any_online = false;
	vector_for_each(cpu, &options->cpus) {
		if (!int_list_contains(&present, *cpu))
			return error_new("there is no CPU %d; the highest is %d", *cpu,
					 present.items[present.count - 1]);
		any_online |= int_list_contains(&online, *cpu);
	}
	return any_online ? NULL
			  : error_new("every CPU in the list is offline; chcpu -e brings one back");
}

struct error *target_check(const struct target_options *options)
{
	TRY(check_tasks(options));
	return check_cpus(options);
}

static bool is_ignored(int signal_number)
{
	struct sigaction action;
	return !sigaction(signal_number, NULL, &action) && action.sa_handler == SIG_IGN;
}

/* sig_ignored queues a blocked signal even under SIG_IGN, as SIGINT is in a background job. */
static struct error *take_signals(struct target *target)
{
	sigset_t watched;
	sigemptyset(&watched);
	sigaddset(&watched, SIGINT);
	sigaddset(&watched, SIGTERM);
	sigaddset(&watched, SIGCHLD);
	if (!is_ignored(SIGHUP))
		sigaddset(&watched, SIGHUP);
	sigprocmask(SIG_BLOCK, &watched, &target->callers_mask);
	/* A closed pipe or a file size limit is then an error that can be explained. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	target->signal_fd = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);
	return target->signal_fd < 0 ? error_os(errno, "cannot watch for signals") : NULL;
}

void occupy_standard_descriptors(void)
{
	int fd;
	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_fd(&fd);
}

struct error *target_prepare(struct target *target, const struct target_options *options)
{
	*target = (struct target){
		.options = options, .command = COMMAND_NONE, .cgroup_fd = -1, .signal_fd = -1};
	occupy_standard_descriptors();
	if (!proc_is_of_our_namespace())
		return error_new("/proc must be mounted, for this pid namespace: "
				 "run 'mount -t proc proc /proc'");
	TRY(target_check(options));
	TRY(find_processes(target));
	if (options->cgroup)
		TRY(cgroup_open(options->cgroup, &target->cgroup_fd));
	if (options->argv)
		TRY(command_prepare(&target->command, options->argv, options->launch));
	struct rlimit limit;
	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	return take_signals(target);
}

struct error *target_prepare_again(struct target *target, const struct inheritance *inheritance)
{
	target->command = COMMAND_NONE;
	target->command.inheritance = inheritance;
	target->kill_time = 0;
	return command_prepare(&target->command, target->options->argv, target->options->launch);
}

struct error *target_start(struct target *target)
{
	if (target->options->duration)
		target->deadline = monotonic_now() + target->options->duration;
	return target->options->argv ? command_release(&target->command) : NULL;
}

static bool read_stop_signal(struct target *target)
{
	struct signalfd_siginfo info;
	while (read(target->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		target->stop_signal = (int)info.ssi_signo;
		target->stop_is_from_terminal =
			info.ssi_code == SI_KERNEL && info.ssi_signo == SIGINT;
		return true;
	}
	return false;
}

static bool tasks_have_ended(const struct target_options *options)
{
	vector_for_each(pid, &options->pids) {
		if (proc_is_running(*pid))
			return false;
	}
	vector_for_each(tid, &options->tids) {
		if (proc_thread_is_running(*tid))
			return false;
	}
	return options->pids.count || options->tids.count;
}

bool target_should_stop(struct target *target)
{
	if (read_stop_signal(target) || (target->deadline && monotonic_now() >= target->deadline))
		return true;
	if (target->options->argv)
		return command_has_ended(&target->command);
	if (monotonic_now() < target->last_look + target->look_interval)
		return false;
	target->last_look = monotonic_now();
	return tasks_have_ended(target->options);
}

uint64_t target_time_to_wait(const struct target *target, uint64_t longest)
{
	uint64_t now = monotonic_now();
	if (!target->deadline || target->deadline >= now + longest)
		return longest;
	return target->deadline > now ? target->deadline - now : 0;
}

static uint64_t nanoseconds_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

struct cpu_times target_cpu_times(const struct target *target)
{
	const struct command *command = &target->command;
	struct cpu_times times = {nanoseconds_of(command->usage.ru_utime),
				  nanoseconds_of(command->usage.ru_stime)};
	if (command->pid)
		proc_add_cpu_times(command->pid, &times);
	vector_for_each(pid, &target->processes)
		proc_add_cpu_times(*pid, &times);
	const struct cpu_times *noted = &target->noted_times;
	return times.user + times.kernel < noted->user + noted->kernel ? *noted : times;
}

void target_note_cpu_times(struct target *target, uint64_t age)
{
	if (!target->processes.count || age < target->next_noted_age)
		return;
	target->noted_times = target_cpu_times(target);
	target->next_noted_age = age + age / 4 + 100 * MILLISECOND;
}

void target_ask_to_end(struct target *target)
{
	struct command *command = &target->command;
	if (!command->released || target->kill_time || command_has_ended(command))
		return;
	target->kill_time = monotonic_now() + GRACE_SECONDS * SECOND;
	/* The command inherited the same ignored and blocked signals as we did. */
	bool would_hear = target->stop_signal && !is_ignored(target->stop_signal) &&
			  !sigismember(&target->callers_mask, target->stop_signal);
	/* The terminal has signalled the whole group, and a second signal often forces an exit. */
	if (would_hear && target->stop_is_from_terminal && getpgid(command->pid) == getpgrp())
		return;
	kill(command->pid, would_hear ? target->stop_signal : SIGTERM);
}

void target_finish(struct target *target)
{
	target_ask_to_end(target);
	/* timeout(1) and others signal both a process and its group: that is no second request. */
	uint64_t patient_until = monotonic_now() + 200 * MILLISECOND;
	for (uint64_t now;
	     !command_has_ended(&target->command) && (now = monotonic_now()) < target->kill_time;) {
		struct pollfd news = {target->signal_fd, POLLIN, 0};
		poll(&news, 1, (int)((target->kill_time - now) / MILLISECOND) + 1);
		if (read_stop_signal(target) && monotonic_now() > patient_until)
			break;
	}
	if (target->command.released && !command_has_ended(&target->command))
		cli_say("the command did not end when asked, so it is being killed");
	command_deinit(&target->command);
}

void target_deinit(struct target *target)
{
	if (!target->options)
		return;
	target_finish(target);
	vector_free(&target->processes);
	close_fd(&target->cgroup_fd);
	close_fd(&target->signal_fd);
}

bool target_ended_by_itself(const struct target *target)
{
	return target->command.released && !target->kill_time && !target->stop_signal;
}

void target_report_failure(const struct target *target)
{
	if (!target->kill_time || target->stop_signal)
		command_report_failure(&target->command);
}
