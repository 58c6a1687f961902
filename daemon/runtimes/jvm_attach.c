#include "daemon/runtimes/jvm_attach.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/target/proc.h"
#include "lib/base/clock.h"
#include "lib/base/confined.h"
#include "lib/symbols/jit/jitdump_format.h"

enum {
	START_SECONDS = 3,
	LISTEN_SECONDS = 10,
	REPLY_SECONDS = 60, /* the agent lists all the code before it replies */
	POLL_MICROSECONDS = 10000
};

struct attachment {
	int pid, inner_pid, tmp_folder;
	const char *agent;
	int agent_fd;
	bool sees_agent; /* at the same path as we do */
};

/* Gives -1 unless the socket is there and this very process listens on it. */
static int connect_to_jvm(const struct attachment *job)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	char name[32];
	snprintf(name, sizeof(name), ".java_pid%d", job->inner_pid);
	int file CLEANUP(close) = openat(job->tmp_folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (file < 0 || fstat(file, &status) || !S_ISSOCK(status.st_mode))
		return -1;
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", file);
	int channel CLEANUP(close) = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval patience = {.tv_sec = REPLY_SECONDS};
	struct ucred peer;
	if (channel < 0 ||
	    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    connect(channel, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) ||
	    peer.pid != job->pid)
		return -1;
	return take_fd(&channel);
}

/* Sets *channel if it listens already, as it does after one attach and under -Xrs. */
static struct error *wait_until_ready(const struct attachment *job, int *channel)
{
	uint64_t deadline = monotonic_now() + START_SECONDS * SECOND;
	while ((*channel = connect_to_jvm(job)) < 0) {
		struct error *error = jvm_check_may_signal(job->pid);
		if (!error || error->errnum != EAGAIN || monotonic_now() > deadline)
			return error;
		error_free(error);
		usleep(10 * POLL_MICROSECONDS);
	}
	return NULL;
}

/* On SIGQUIT a JVM looks for this file. If it is there, it listens, and does not print its threads.
 */
static struct error *ask_to_listen(const struct attachment *job, int *channel)
{
	struct path name = path_format(".attach_pid%d", job->inner_pid);
	unlinkat(job->tmp_folder, name.text, 0);
	int trigger CLEANUP(close) =
		openat(job->tmp_folder, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (trigger < 0)
		return error_os(errno, "cannot create %s in its /tmp", name.text);
	struct error *error = kill(job->pid, SIGQUIT) ? error_os(errno, "cannot signal it") : NULL;
	uint64_t deadline = monotonic_now() + LISTEN_SECONDS * SECOND;
	while (!error && (*channel = connect_to_jvm(job)) < 0) {
		if (monotonic_now() > deadline || !proc_is_running(job->pid))
			error = error_new("it did not start to listen within %d seconds",
					  LISTEN_SECONDS);
		usleep(POLL_MICROSECONDS);
	}
	unlinkat(job->tmp_folder, name.text, 0);
	return error;
}

static bool has_written_dump(const struct attachment *job)
{
	return !faccessat(job->tmp_folder, path_format(TEMPORARY_DUMP_NAME, job->inner_pid).text,
			  F_OK, AT_EACCESS);
}

/* A request is the protocol's version, a command and three arguments, each ending in a NUL. */
static struct error *load_agent(const struct attachment *job, int channel, const char *path)
{
	const char *const words[] = {"1", "load", path, "true", JVM_AGENT_TEMPORARY};
	struct text request DEINIT(text_deinit) = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		text_add_bytes(&request, words[i], strlen(words[i]) + 1);
	TRY(text_check(&request));
	TRY(write_fully(channel, request.data, request.length));
	char reply[512] = {0};
	ssize_t length = TEMP_FAILURE_RETRY(recv(channel, reply, sizeof(reply) - 1, MSG_WAITALL));
	if (length < 0)
		return error_os(errno, "it did not reply");
	/* Its status line says only that the request was understood. */
	if (*reply == '0' && has_written_dump(job))
		return NULL;
	for (char *end = reply; (end = strchr(end, '\n'));)
		*end = ' ';
	return error_new("it replied: %s", trim(reply + strcspn(reply, " ")));
}

/* For a JVM in a container, or of a user who cannot read our installation. */
static struct error *load_copy(const struct attachment *job, int channel)
{
	struct path name = path_format(".oplite-%d-" JVM_AGENT_FILE, job->inner_pid);
	unlinkat(job->tmp_folder, name.text, 0);
	int copy CLEANUP(close) =
		openat(job->tmp_folder, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
	struct stat status;
	struct error *error = NULL;
	if (copy < 0 || fstat(job->agent_fd, &status) ||
	    sendfile(copy, job->agent_fd, NULL, (size_t)status.st_size) != status.st_size)
		error = error_os(errno, "cannot copy the agent to its /tmp");
	close_fd(&copy);
	if (!error)
		error = load_agent(job, channel, path_format("/tmp/%s", name.text).text);
	unlinkat(job->tmp_folder, name.text, 0);
	return error;
}

static struct error *attach_as_its_user(const struct attachment *job)
{
	int channel CLEANUP(close) = -1;
	TRY(wait_until_ready(job, &channel));
	if (channel < 0)
		TRY(ask_to_listen(job, &channel));
	/* One from a recorder that was killed; the agent would delete it anyway. */
	unlinkat(job->tmp_folder, path_format(TEMPORARY_DUMP_NAME, job->inner_pid).text, 0);
	return job->sees_agent && !faccessat(AT_FDCWD, job->agent, R_OK, AT_EACCESS)
		       ? load_agent(job, channel, job->agent)
		       : load_copy(job, channel);
}

static bool is_same_file(int fd, const char *path)
{
	struct stat ours, theirs;
	return !fstat(fd, &ours) && !stat(path, &theirs) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

/* Java 8 admits only its own user and group, and root should not write in another's /tmp as root.
 */
static struct error *attach_with_its_ids(const struct attachment *job, uid_t user, gid_t group)
{
	uid_t own_user = geteuid();
	gid_t own_group = getegid();
	if (user == own_user && (group == own_group || own_user))
		return attach_as_its_user(job);
	/* With root's groups, an agent that the JVM cannot read could seem readable. */
	int count = getgroups(0, NULL);
	gid_t *own_groups CLEANUP(free) = calloc((size_t)count + 1, sizeof(*own_groups));
	TRY_ALLOC(own_groups);
	/* A user namespace may forbid setgroups. */
	bool has_left_groups =
		count > 0 && getgroups(count, own_groups) == count && !setgroups(0, NULL);
	int was_dumpable = prctl(PR_GET_DUMPABLE);
	struct error *error = setegid(group) || seteuid(user)
				      ? error_new("it is another user's; use sudo")
				      : attach_as_its_user(job);
	if (seteuid(own_user) || setegid(own_group) ||
	    (has_left_groups && setgroups((size_t)count, own_groups)))
		error = error_first(error_os(errno, "cannot return to our own user"), error);
	prctl(PR_SET_DUMPABLE, was_dumpable == 1);
	return error;
}

struct error *jvm_attach(int pid, const char *agent, struct attached_jvm *jvm)
{
	if (jvm_has_dump(pid))
		return NULL;
	struct path root = path_format("/proc/%d/root", pid);
	int tmp_folder CLEANUP(close) = confined_open_folder(root.text, "/tmp");
	if (tmp_folder < 0)
		return error_os(errno, "cannot open its /tmp");
	int agent_fd CLEANUP(close) = open_regular(agent);
	if (agent_fd < 0)
		return error_os(errno, "cannot read %s", agent);
	struct proc_identity identity;
	struct stat owner; /* a process's folder has its effective user and group */
	if (!proc_read_identity(pid, pid, &identity) ||
	    stat(path_format("/proc/%d", pid).text, &owner))
		return error_new("it has ended");
	struct attachment job = {
		.pid = pid,
		.inner_pid = identity.inner_pid ? identity.inner_pid : pid,
		.tmp_folder = tmp_folder,
		.agent = agent,
		.agent_fd = agent_fd,
		.sees_agent = is_same_file(agent_fd, path_format("%s%s", root.text, agent).text)};
	*jvm = (struct attached_jvm){take_fd(&tmp_folder), job.inner_pid};
	return attach_with_its_ids(&job, owner.st_uid, owner.st_gid);
}

void jvm_detach(struct attached_jvm *jvm)
{
	if (jvm->tmp_folder >= 0)
		unlinkat(jvm->tmp_folder, path_format(TEMPORARY_DUMP_NAME, jvm->inner_pid).text, 0);
	close_fd(&jvm->tmp_folder);
}
