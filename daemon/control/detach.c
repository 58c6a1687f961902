#include "daemon/control/detach.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#include "daemon/files/output.h"
#include "daemon/target/target.h"

enum {
	MAX_LOG_BYTES = 1 << 20
};

/* Otherwise the reader of an inherited pipe would see no EOF for as long as we run. */
static void close_inherited(int kept)
{
	int_list descriptors CLEANUP_VECTOR = {0};
	error_free(proc_list_own_descriptors(&descriptors));
	vector_for_each(fd, &descriptors) {
		if (*fd > STDERR_FILENO && *fd != kept)
			close(*fd);
	}
}

static struct error *wait_for_start(pid_t pid, int from_daemon, int *status)
{
	char started;
	int how = 0;
	*status = 0;
	if (TEMP_FAILURE_RETRY(read(from_daemon, &started, 1)) == 1)
		return NULL;
	TEMP_FAILURE_RETRY(waitpid(pid, &how, 0));
	*status = WEXITSTATUS(how);
	return *status ? NULL : error_new("the daemon was killed as it started");
}

struct error *detach_fork(struct detach *detach, int *status)
{
	occupy_standard_descriptors();
	signal(SIGCHLD, SIG_DFL);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "cannot start the daemon");
	int from_daemon CLEANUP(close) = ends[0], to_caller CLEANUP(close) = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return error_os(errno, "cannot start the daemon");
	if (pid) {
		close_fd(&to_caller);
		return wait_for_start(pid, from_daemon, status);
	}
	setsid();
	close_fd(&from_daemon);
	close_inherited(to_caller);
	*detach = (struct detach){.to_caller = take_fd(&to_caller), .log = -1};
	*status = -1;
	return NULL;
}

static void send_output_to_log(struct detach *detach)
{
	dup2(detach->log, STDOUT_FILENO);
	dup2(detach->log, STDERR_FILENO);
}

/* The folder may be another user's, who could put anything under the log's name. */
static struct error *open_log(struct detach *detach, int folder)
{
	int fd CLEANUP(close) = openat(folder, LOG_FILE_NAME,
				       O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_nlink != 1) {
		close_fd(&fd);
		TRY(output_create_file(folder, LOG_FILE_NAME, O_WRONLY | O_APPEND, &fd));
	}
	close_fd(&detach->log);
	detach->log = take_fd(&fd);
	if (detach->to_caller < 0)
		send_output_to_log(detach);
	return NULL;
}

struct error *detach_create_files(struct detach *detach, int folder)
{
	TRY(open_log(detach, folder));
	int fd CLEANUP(close) = -1;
	TRY(output_create_file(folder, PID_FILE_NAME, O_WRONLY, &fd));
	return dprintf(fd, "%d\n", getpid()) < 0 ? error_os(errno, "cannot write to " PID_FILE_NAME)
						 : NULL;
}

/* Each message is one write. */
static ssize_t write_with_time(void *unused, const char *bytes, size_t size)
{
	(void)unused;
	char stamp[32];
	struct tm utc;
	strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &utc));
	dprintf(STDERR_FILENO, "%s %.*s", stamp, (int)size, bytes);
	return (ssize_t)size;
}

void detach_release_caller(struct detach *detach)
{
	int nothing CLEANUP(close) = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (nothing >= 0)
		dup2(nothing, STDIN_FILENO);
	send_output_to_log(detach);
	FILE *stamped = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_with_time});
	if (stamped) {
		setvbuf(stamped, NULL, _IONBF, 0);
		stderr = stamped;
	}
	error_free(write_fully(detach->to_caller, "", 1));
	close_fd(&detach->to_caller);
}

void detach_trim_log(struct detach *detach, int folder)
{
	struct stat status;
	if (fstat(detach->log, &status) || (status.st_nlink && status.st_size < MAX_LOG_BYTES))
		return;
	if (!status.st_nlink || !renameat(folder, LOG_FILE_NAME, folder, LOG_FILE_NAME ".old"))
		error_free(open_log(detach, folder));
}

void detach_remove_files(const struct detach *detach, int folder)
{
	unlinkat(folder, PID_FILE_NAME, 0);
	struct stat log;
	if (detach->to_caller >= 0 && !fstat(detach->log, &log) && !log.st_size)
		unlinkat(folder, LOG_FILE_NAME, 0);
}
