#include "daemon/ftrace/sweeper.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/wait.h>

/* The kernel may still be closing a killed owner's files. */
enum {
	TRIES = 600,
	PAUSE_MICROSECONDS = 100000
};

static void keep_sweeping(const struct sweeper *sweeper)
{
	for (int tries = 0; !sweeper->sweep(sweeper->context) && tries < TRIES; tries++)
		usleep(PAUSE_MICROSECONDS);
}

static _Noreturn void sweep_when_owner_ends(const struct sweeper *sweeper, int from_owner,
					    const int *kept, size_t kept_count)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "oplite-sweeper");
	for (int fd = 0; fd <= sweeper->pipe || fd < FD_SETSIZE; fd++) {
		bool is_kept = fd == from_owner;
		for (size_t i = 0; i < kept_count; i++)
			is_kept |= fd == kept[i];
		if (!is_kept)
			close(fd);
	}
	TEMP_FAILURE_RETRY(read(from_owner, &(char){0}, 1));
	keep_sweeping(sweeper);
	_exit(0);
}

struct error *sweeper_start(struct sweeper *sweeper, sweep_function *sweep, const void *context,
			    const int *kept, size_t kept_count, const char *job)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "cannot start the process that %s", job);
	int from_owner CLEANUP(close) = ends[0];
	*sweeper = (struct sweeper){.pipe = ends[1], .sweep = sweep, .context = context};
	pid_t pid = fork();
	if (!pid)
		sweep_when_owner_ends(sweeper, from_owner, kept, kept_count);
	if (pid < 0) {
		close_fd(&sweeper->pipe);
		return error_os(errno, "cannot start the process that %s", job);
	}
	sweeper->pid = pid;
	return NULL;
}

void sweeper_finish(struct sweeper *sweeper)
{
	if (!sweeper->pid)
		return;
	close_fd(&sweeper->pipe);
	int status = 0;
	if (TEMP_FAILURE_RETRY(waitpid(sweeper->pid, &status, 0)) > 0 && status)
		keep_sweeping(sweeper);
	sweeper->pid = 0;
}
