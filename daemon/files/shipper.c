#include "daemon/files/shipper.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/cli/cli.h"
#include "lib/store/dbfile.h"

#define LONGEST_RETRY_DELAY (300 * SECOND)
#define LONGEST_RUN (600 * SECOND)

enum {
	POLL_MICROSECONDS = 20000
};

static size_t trimmed_length(const char *command)
{
	size_t length = strlen(command);
	while (length && isspace((unsigned char)command[length - 1]))
		length--;
	return length;
}

/* After a trailing shell operator, the appended path would be run or overwritten. */
struct error *shipper_check_command(const char *command)
{
	size_t length = trimmed_length(command), escapes = 0;
	if (!length)
		return error_new("the command is empty");
	while (escapes + 1 < length && command[length - 2 - escapes] == '\\')
		escapes++;
	char last = command[length - 1];
	if (escapes % 2 || !strchr(";&|<>(\\", last))
		return NULL;
	return error_new(
		"the command ends in '%c'; remove that, or write \"$1\" where the file belongs after it",
		last);
}

struct error *shipper_check_folder(int folder, const char *path)
{
	struct stat status;
	if (fstat(folder, &status))
		return error_os(errno, "cannot use the folder %s", path);
	if (geteuid() || (!status.st_uid && !(status.st_mode & (S_IWGRP | S_IWOTH))))
		return NULL;
	return error_new(
		"another user can write to %s, and --on-rotate would run as root on their "
		"files; name a new folder with --session-dir, or one that only root can write to",
		path);
}

static bool mentions_file(const char *command)
{
	for (const char *next = command; (next = strchr(next, '$')); next++) {
		char name = next[next[1] == '{' ? 2 : 1];
		if (name == '1' || name == '@' || name == '*')
			return true;
	}
	return false;
}

/* The path is an argument and never part of the script, so it needs no quoting. */
static struct error *spawn(struct shipper *shipper)
{
	struct text script DEINIT(text_deinit) = {0};
	text_add(&script, "%.*s%s", (int)trimmed_length(shipper->command), shipper->command,
		 mentions_file(shipper->command) ? "" : " \"$1\"");
	TRY(text_check(&script));
	struct path file = path_format("%s/%s", shipper->folder_path, shipper->file.text);
	const char *argv[] = {"/bin/sh", "-c", script.data, "on-rotate", file.text, NULL};
	int nothing CLEANUP(close) = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (nothing < 0)
		return error_os(errno, "cannot open /dev/null");
	/* In its own process group, so that a whole shell pipeline can be killed. */
	struct subprocess child = {.input = nothing, .output = -1, .errors = -1, .is_apart = true};
	TRY(subprocess_start(&child, argv));
	shipper->child = child;
	shipper->deadline = monotonic_now() + LONGEST_RUN;
	return NULL;
}

static struct error *start(struct shipper *shipper, int folder)
{
	const char *name = shipper->file.text;
	TRY(shipper_check_folder(folder, shipper->folder_path));
	int fd CLEANUP(close) = rotated_open(folder, name);
	if (fd < 0)
		return error_os(errno, "cannot open it");
	if (dbfile_read_header(fd).kind == DBFILE_PROFILE)
		return spawn(shipper);
	cli_say("warning: %s is not a profile, so it is not shipped", name);
	rotated_mark_shipped(folder, name);
	return NULL;
}

/* Round-robin in name order, so that a file that keeps failing blocks no other. */
static bool comes_sooner(const char *name, const char *other, const char *last)
{
	bool wraps = strcmp(name, last) <= 0, other_wraps = strcmp(other, last) <= 0;
	return wraps != other_wraps ? other_wraps : strcmp(name, other) < 0;
}

static struct error *start_next(struct shipper *shipper, int folder)
{
	rotated_list files CLEANUP_VECTOR = {0};
	TRY(rotated_list_read(folder, &files));
	const struct rotated_file *next = NULL;
	vector_for_each(file, &files) {
		if (file->is_unshipped &&
		    (!next || comes_sooner(file->name.text, next->name.text, shipper->file.text)))
			next = file;
	}
	shipper->is_idle = !next;
	if (!next)
		return NULL;
	shipper->file = next->name;
	return start(shipper, folder);
}

static struct error *collect(struct shipper *shipper, int folder)
{
	bool ended = subprocess_has_ended(&shipper->child);
	if (!ended && monotonic_now() < shipper->deadline)
		return NULL;
	if (!ended) {
		shipper_stop(shipper);
		return error_new("it was killed after %s", format_duration(LONGEST_RUN).text);
	}
	int status = subprocess_wait(&shipper->child);
	shipper->child.pid = 0;
	if (WIFSIGNALED(status))
		return error_new("it was killed by signal %d", WTERMSIG(status));
	if (WEXITSTATUS(status))
		return error_new("it exited with status %d", WEXITSTATUS(status));
	rotated_mark_shipped(folder, shipper->file.text);
	shipper->retry_delay = 0;
	return NULL;
}

static void rest(struct shipper *shipper, struct error *failure)
{
	uint64_t delay = shipper->retry_delay ? 2 * shipper->retry_delay : SECOND;
	shipper->retry_delay = delay < LONGEST_RETRY_DELAY ? delay : LONGEST_RETRY_DELAY;
	shipper->next_try = monotonic_now() + shipper->retry_delay;
	cli_say("warning: --on-rotate failed for %s: %s; it will be tried again",
		shipper->file.text, failure->message);
	error_free(failure);
}

void shipper_work(struct shipper *shipper, int folder, uint64_t until)
{
	for (uint64_t now; (now = monotonic_now()) < until && now >= shipper->next_try;) {
		struct error *failure =
			shipper->child.pid ? collect(shipper, folder) : start_next(shipper, folder);
		if (failure)
			rest(shipper, failure);
		else if (shipper->is_idle)
			return;
		else if (shipper->child.pid)
			usleep(POLL_MICROSECONDS);
	}
}

static void await_command(struct shipper *shipper, int folder, uint64_t until)
{
	while (shipper->child.pid && monotonic_now() < until) {
		usleep(POLL_MICROSECONDS);
		struct error *failure = collect(shipper, folder);
		if (failure)
			rest(shipper, failure);
	}
}

void shipper_finish(struct shipper *shipper, int folder, uint64_t until)
{
	await_command(shipper, folder, until);
	for (size_t left = rotated_count_unshipped(folder); left && monotonic_now() < until;
	     left--) {
		struct error *failure = start_next(shipper, folder);
		if (failure)
			rest(shipper, failure);
		await_command(shipper, folder, until);
	}
	shipper_stop(shipper);
}

void shipper_stop(struct shipper *shipper)
{
	if (!shipper->child.pid)
		return;
	kill(-shipper->child.pid, SIGKILL);
	subprocess_wait(&shipper->child);
	shipper->child.pid = 0;
}
