#include "lib/base/subprocess.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "lib/base/vector.h"

/* Output that we read must be in English, and come without waiting on the network. */
static struct error *make_environment(bool is_read, string_list *variables)
{
	if (is_read)
		TRY(vector_push(variables, "LC_ALL=C"));
	for (char **variable = environ; *variable; variable++) {
		if (!is_read || (!starts_with(*variable, "LC_ALL=") &&
				 !starts_with(*variable, "DEBUGINFOD_URLS=")))
			TRY(vector_push(variables, *variable));
	}
	return vector_push(variables, NULL);
}

/* Gives 0 or errno. */
static int spawn(const char *const *argv, const char *const *variables, struct subprocess *child)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, defaults;
	sigemptyset(&none);
	sigemptyset(&defaults);
	sigaddset(&defaults, SIGPIPE);
	if (child->is_apart)
		sigfillset(&defaults);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &defaults);
	posix_spawnattr_setflags(&attributes,
				 POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
					 (child->is_apart ? POSIX_SPAWN_SETPGROUP : 0));
	posix_spawn_file_actions_init(&actions);
	const int streams[] = {child->input, child->output, child->errors};
	int cause = 0;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !cause; fd++) {
		if (streams[fd] >= 0)
			cause = posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
	}
	if (!cause)
		cause = posix_spawnp(&child->pid, *argv, &actions, &attributes, (char *const *)argv,
				     (char *const *)variables);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return cause;
}

struct error *subprocess_start(struct subprocess *child, const char *const *argv)
{
	string_list variables CLEANUP_VECTOR = {0};
	TRY(make_environment(child->output >= 0, &variables));
	/* With SIGCHLD ignored, as it may be inherited, there would be no status to wait for. */
	struct sigaction action = {0};
	sigaction(SIGCHLD, NULL, &action);
	child->was_ignored = action.sa_handler == SIG_IGN;
	if (child->was_ignored)
		signal(SIGCHLD, SIG_DFL);
	int cause = spawn(argv, variables.items, child);
	if (cause && child->was_ignored)
		signal(SIGCHLD, SIG_IGN);
	return cause ? error_os(cause, "cannot run %s", *argv) : NULL;
}

int subprocess_wait(const struct subprocess *child)
{
	int status;
	if (TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) < 0)
		status = W_EXITCODE(EXIT_FAILURE, 0);
	if (child->was_ignored)
		signal(SIGCHLD, SIG_IGN);
	return status;
}

bool subprocess_has_ended(const struct subprocess *child)
{
	siginfo_t end = {0};
	return waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOHANG | WNOWAIT) || end.si_pid;
}

static struct error *wait_for(const struct subprocess *child, const char *name)
{
	int status = subprocess_wait(child);
	bool lost_reader = WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE;
	return status && !lost_reader ? error_new("%s failed", name) : NULL;
}

struct error *subprocess_output(const char *const *argv, int input, struct text *output)
{
	int ends[2], nowhere CLEANUP(close) = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (nowhere < 0 || pipe2(ends, O_CLOEXEC))
		return error_os(errno, "cannot run %s", *argv);
	int reading CLEANUP(close) = ends[0], writing CLEANUP(close) = ends[1];
	struct subprocess child = {.input = input, .output = writing, .errors = nowhere};
	TRY(subprocess_start(&child, argv));
	close_fd(&writing);
	char block[1 << 16];
	for (ssize_t length;
	     (length = TEMP_FAILURE_RETRY(read(reading, block, sizeof(block)))) > 0;)
		text_add_bytes(output, block, (size_t)length);
	TRY(wait_for(&child, *argv));
	return text_check(output);
}

struct error *subprocess_run(const char *const *argv)
{
	struct subprocess child = {.input = -1, .output = -1, .errors = -1};
	TRY(subprocess_start(&child, argv));
	return wait_for(&child, *argv);
}

const char *objdump_name(const char *usual)
{
	const char *chosen = getenv("OBJDUMP");
	return chosen && *chosen ? chosen : usual;
}
