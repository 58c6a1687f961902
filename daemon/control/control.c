#include "daemon/control/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/clock.h"
#include "lib/base/table.h"

#define REQUEST_WAIT (5 * SECOND)
enum {
	ANSWER_WAIT_MS = 120000,
	STATUS_WAIT_MS = 5000,
	MAX_ANSWER = 16384,
	LONGEST_PLAIN_NAME = 60
};

/* A socket's whole address has room for about a hundred bytes. */
static struct path socket_name(const char *database)
{
	const char *name = base_name(database);
	return strlen(name) <= LONGEST_PLAIN_NAME
		       ? path_format(".%s.control", name)
		       : path_format(".%llx.control",
				     (unsigned long long)hash_bytes(0, name, strlen(name)));
}

static struct sockaddr_un address_in(int folder, const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%.80s", folder,
		 name);
	return address;
}

/* Gives -1 and errno on failure. */
static int connect_in(int folder, const char *name)
{
	struct sockaddr_un address = address_in(folder, name);
	int fd CLEANUP(close) = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) ? -1
										   : take_fd(&fd);
}

static int connect_to(const char *database)
{
	int folder CLEANUP(close) =
		open(path_parent(database).text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return folder < 0 ? -1 : connect_in(folder, socket_name(database).text);
}

bool control_exists(const char *database)
{
	int fd CLEANUP(close) = connect_to(database);
	return fd >= 0 || errno == EACCES || errno == EAGAIN;
}

/* The socket's mode is all that keeps other users out, so it is set before there is a file. */
static struct error *bind_privately(struct control *control, int fd)
{
	const char *name = control->name.text;
	struct sockaddr_un address = address_in(control->folder, name);
	unlinkat(control->folder, name, 0);
	if (fd < 0 || fchmod(fd, 0600) || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return error_os(errno, "cannot create the socket %s", name);
	int file CLEANUP(close) = openat(control->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (file < 0 || fstat(file, &status) || !S_ISSOCK(status.st_mode) || status.st_nlink != 1 ||
	    (status.st_mode & (S_IWGRP | S_IWOTH))) {
		unlinkat(control->folder, name, 0);
		return error_new("the socket %s cannot be made private", name);
	}
	TRY(output_give_to_user(file, name));
	return listen(fd, SOMAXCONN) ? error_os(errno, "cannot listen on %s", name) : NULL;
}

struct error *control_listen(struct control *control, const char *database, bool keep_root_owned)
{
	close_fd(&control->listener);
	close_fd(&control->folder);
	control->name = socket_name(database);
	TRY(output_open_folder(path_parent(database).text, keep_root_owned, &control->folder));
	int other CLEANUP(close) = connect_in(control->folder, control->name.text);
	if (other >= 0)
		return error_os(EADDRINUSE,
				"another recorder is using %s; stop it with " OPERF " --stop",
				database);
	int fd CLEANUP(close) = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	TRY(bind_privately(control, fd));
	control->listener = take_fd(&fd);
	return NULL;
}

bool control_was_moved(const struct control *control, const char *database)
{
	return control->listener >= 0 &&
	       output_path_has_left(path_parent(database).text, control->folder);
}

bool control_is_in_place(const struct control *control)
{
	return control->listener >= 0 && !faccessat(control->folder, control->name.text, F_OK, 0);
}

static ssize_t receive(int fd, char *buffer, size_t size, int wait_ms)
{
	int ready = (int)TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, POLLIN, 0}, 1, wait_ms));
	ssize_t length = ready > 0 ? recv(fd, buffer, size - 1, MSG_DONTWAIT) : -1;
	if (!ready)
		errno = ETIMEDOUT;
	buffer[length > 0 ? length : 0] = '\0';
	return length;
}

/* A client may be slow between connecting and asking, and the rings must not wait for it. */
bool control_receive(struct control *control, struct request *request)
{
	if (control->client < 0 && control->listener >= 0) {
		control->client =
			accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		control->client_deadline = monotonic_now() + REQUEST_WAIT;
	}
	if (control->client < 0)
		return false;
	char packet[1 + sizeof(request->argument)] = "";
	ssize_t length = receive(control->client, packet, sizeof(packet), 0);
	if (length < 0 && errno == ETIMEDOUT && monotonic_now() < control->client_deadline)
		return false;
	int client CLEANUP(close) = take_fd(&control->client);
	if (length <= 0)
		return false;
	*request =
		(struct request){.kind = (enum request_kind) * packet, .client = take_fd(&client)};
	memcpy(request->argument, packet + 1, sizeof(request->argument));
	return true;
}

void control_answer(int client, bool is_done, const char *text)
{
	struct iovec parts[] = {{is_done ? "+" : "-", 1},
				{(char *)text, strnlen(text, MAX_ANSWER - 2)}};
	sendmsg(client, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
}

void control_close(struct control *control)
{
	if (control->listener >= 0)
		unlinkat(control->folder, control->name.text, 0);
	close_fd(&control->client);
	close_fd(&control->listener);
	close_fd(&control->folder);
}

static struct error *explain_no_connection(const char *database)
{
	struct path folder = path_parent(database);
	if (errno == EACCES)
		return error_new(
			"only the owner of a recorder in %s, or root, may control it; try sudo",
			folder.text);
	if (errno != ENOENT && errno != ECONNREFUSED && errno != ENOTDIR)
		return error_os(errno, "cannot reach the recorder of %s", database);
	struct error *error = error_new(
		"no recorder is writing %s%s", database,
		errno == ECONNREFUSED ? "; the last one was killed"
				      : "; name another place with --session-dir or --db");
	if (error != error_no_memory())
		error->errnum = ESRCH;
	return error;
}

static struct error *explain_silence(int fd, const char *database)
{
	struct ucred peer = {0};
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
	/* It has no number here if it is in another namespace. */
	struct path who = peer.pid ? path_format("process %d", peer.pid) : path_format("it");
	return error_new("%s has a recorder, but %s does not answer; is it stopped, or its disk?",
			 database, who.text);
}

struct error *control_ask(const char *database, const struct request *request, struct text *answer)
{
	int fd CLEANUP(close) = connect_to(database);
	if (fd < 0)
		return explain_no_connection(database);
	struct path packet = path_format("%c%s", request->kind, request->argument);
	char reply[MAX_ANSWER];
	ssize_t length = send(fd, packet.text, strlen(packet.text), MSG_NOSIGNAL);
	if (length > 0)
		length = receive(fd, reply, sizeof(reply),
				 request->kind == REQUEST_STATUS ? STATUS_WAIT_MS : ANSWER_WAIT_MS);
	if (length < 0 && errno == ETIMEDOUT)
		return explain_silence(fd, database);
	if (length <= 0)
		return error_new("the recorder of %s ended before it could answer", database);
	if (request->kind == REQUEST_STOP)
		receive(fd, (char[2]){0}, 2, ANSWER_WAIT_MS);
	if (*reply != '+')
		return error_new("%s", reply + 1);
	text_add(answer, "%s", reply + 1);
	return text_check(answer);
}
