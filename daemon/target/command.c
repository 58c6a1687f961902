#include "daemon/target/command.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/target/proc.h"

enum {
	ORDER_RUN = 'r',
	ORDER_FORK = 'f'
};

static int why_not_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) ? errno : 0;
}

struct error *command_find(const char *name, struct path *file)
{
	*file = path_format("%s", name);
	if (strchr(name, '/')) {
		int cause = why_not_runnable(name);
		return cause ? error_os(cause, "cannot run %s", name) : NULL;
	}
	const char *folders = getenv("PATH");
	folders = folders ? folders : "/usr/local/bin:/usr/bin:/bin";
	for (const char *folder = folders; *name; folder++) {
		int length = (int)strcspn(folder, ":");
		*file = path_format("%.*s/%s", length ? length : 1, length ? folder : ".", name);
		if (!why_not_runnable(file->text))
			return NULL;
		folder += length;
		if (!*folder)
			break;
	}
	if (*name && !why_not_runnable(name))
		return error_new(
			"%s: command not found on PATH; for the one in this folder, write ./%s",
			name, name);
	return error_new("%s: command not found", name);
}

/* The holder closes all descriptors, so that it keeps no pipe open, and dies with the recorder. */
static _Noreturn void hold_events(pid_t recorder)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "oplite-holder");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	int_list descriptors = {0};
	error_free(proc_list_own_descriptors(&descriptors));
	vector_for_each(fd, &descriptors)
		close(*fd);
	vector_free(&descriptors);
	while (getppid() == recorder)
		pause();
	_exit(0);
}

/* CLONE_PARENT makes the new process the recorder's child, as this one is. Only it returns. */
static void fork_sibling(int channel)
{
	pid_t recorder = getppid();
#ifdef __s390__
	pid_t pid = (pid_t)syscall(SYS_clone, 0, CLONE_PARENT | SIGCHLD, 0, 0, 0);
#else
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
#endif
	if (pid)
		send(channel, &pid, sizeof(pid), MSG_NOSIGNAL);
	if (pid > 0)
		hold_events(recorder);
}

/* If the recorder dies first, the read gives nothing and the command never runs. */
static _Noreturn void wait_then_run(int channel, const char *file, struct launch launch)
{
	char order;
	ssize_t length;
	while ((length = TEMP_FAILURE_RETRY(read(channel, &order, 1))) == 1 && order == ORDER_FORK)
		fork_sibling(channel);
	if (length == 1) {
		execvpe(file, launch.argv, launch.environment);
		int cause = errno;
		send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(127);
}

void inheritance_save(struct inheritance *inheritance)
{
	sigprocmask(SIG_BLOCK, NULL, &inheritance->mask);
	sigaction(SIGPIPE, NULL, &inheritance->on_pipe);
	sigaction(SIGXFSZ, NULL, &inheritance->on_file_size);
	sigaction(SIGCHLD, NULL, &inheritance->on_child);
	getrlimit(RLIMIT_NOFILE, &inheritance->descriptors);
}

static void inheritance_restore(const struct inheritance *inheritance)
{
	sigaction(SIGPIPE, &inheritance->on_pipe, NULL);
	sigaction(SIGXFSZ, &inheritance->on_file_size, NULL);
	sigaction(SIGCHLD, &inheritance->on_child, NULL);
	setrlimit(RLIMIT_NOFILE, &inheritance->descriptors);
	sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
}

struct error *command_prepare(struct command *command, char *const *argv, struct launch launch)
{
	launch.argv = launch.argv ? launch.argv : argv;
	launch.environment = launch.environment ? launch.environment : environ;
	TRY(command_find(argv[0], &command->file));
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "cannot prepare to run %s", argv[0]);
	int childs_end CLEANUP(close) = ends[1];
	command->channel = ends[0];
	pid_t pid = fork();
	if (pid < 0)
		return error_os(errno, "cannot start a process for %s", argv[0]);
	if (!pid) {
		close(ends[0]);
		if (command->inheritance)
			inheritance_restore(command->inheritance);
		wait_then_run(childs_end, command->file.text, launch);
	}
	command->pid = pid;
	/* With an inherited SIG_IGN, children are reaped automatically (do_notify_parent). */
	signal(SIGCHLD, SIG_DFL);
	return NULL;
}

static struct error *ended_early(const struct command *command)
{
	return error_new("the process for %s ended before it could run", command->file.text);
}

struct error *command_fork_again(struct command *command)
{
	pid_t pid;
	if (send(command->channel, &(char){ORDER_FORK}, 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(read(command->channel, &pid, sizeof(pid))) != sizeof(pid))
		return ended_early(command);
	if (pid > 0) {
		command->holder = command->pid;
		command->pid = pid;
	}
	return NULL;
}

struct error *command_release(struct command *command)
{
	int channel CLEANUP(close) = take_fd(&command->channel), cause = 0;
	if (send(channel, &(char){ORDER_RUN}, 1, MSG_NOSIGNAL) != 1)
		return ended_early(command);
	if (TEMP_FAILURE_RETRY(read(channel, &cause, sizeof(cause))) <= 0) {
		command->released = true;
		return NULL;
	}
	if (cause == ENOENT)
		return error_new("cannot run %s: its interpreter or dynamic loader is missing",
				 command->file.text);
	return error_os(cause, "cannot run %s", command->file.text);
}

bool command_has_ended(struct command *command)
{
	if (command->pid && wait4(command->pid, &command->status, WNOHANG, &command->usage))
		command->pid = 0;
	return !command->pid;
}

bool command_gains_privilege(const struct command *command)
{
	struct stat status;
	if (stat(command->file.text, &status))
		return false;
	/* would_dump makes an unreadable program non-dumpable, which detaches events too. */
	if (faccessat(AT_FDCWD, command->file.text, R_OK, AT_EACCESS))
		return true;
	return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
	       ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) &&
		status.st_gid != getgid());
}

int command_exit_code(const struct command *command)
{
	return WIFSIGNALED(command->status) ? 128 + WTERMSIG(command->status)
					    : WEXITSTATUS(command->status);
}

void command_report_failure(const struct command *command)
{
	if (WIFSIGNALED(command->status))
		fprintf(stderr, "profiled app killed by signal %d\n", WTERMSIG(command->status));
	else if (WEXITSTATUS(command->status))
		fprintf(stderr, "profiled app exited with the following status: %d\n",
			WEXITSTATUS(command->status));
}

static void kill_and_reap(pid_t *pid, int *status)
{
	if (*pid) {
		kill(*pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(*pid, status, 0));
	}
	*pid = 0;
}

void command_deinit(struct command *command)
{
	close_fd(&command->channel);
	kill_and_reap(&command->pid, &command->status);
	kill_and_reap(&command->holder, NULL);
}
