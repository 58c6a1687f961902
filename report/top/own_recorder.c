#include "report/top/own_recorder.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/base/escape.h"
#include "lib/store/dbfile.h"

enum {
	TAIL_BYTES = 1 << 16,
	PIPE_BYTES = 1 << 20,
	STOP_POLL_MS = 20
};

/*
 * In a session of its own, so that the command can neither read our keys nor open our terminal.
 * It must also end if we are killed, which subprocess_start's posix_spawn cannot ask for.
 */
static _Noreturn void become_operf(const char *const *argv, int output, pid_t parent)
{
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (getppid() == parent && nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
	    dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
		execvp(*argv, (char *const *)argv);
	dprintf(output, OPTOP ": cannot run %s: %s\n", *argv, strerror(errno));
	_exit(1);
}

static struct error *choose_database(struct own_recorder *recorder, const char *database)
{
	if (database) {
		recorder->database = path_format("%s", database);
		return NULL;
	}
	const char *parent = *or_empty(getenv("TMPDIR")) ? getenv("TMPDIR") : "/tmp";
	struct path folder = path_format("%s/optop.XXXXXX", parent);
	if (!mkdtemp(folder.text))
		return error_os(errno, "set TMPDIR or use --save: cannot make a folder in %s",
				parent);
	recorder->scratch_folder = folder;
	recorder->database = path_format("%s/" CURRENT_SESSION DBFILE_SUFFIX, folder.text);
	return NULL;
}

struct error *own_recorder_start(struct own_recorder *recorder, const string_list *arguments,
				 const char *database)
{
	TRY(choose_database(recorder, database));
	struct path program = sibling_program("optop", "operf");
	const char *first[] = {program.text, "--quiet", "--db", recorder->database.text};
	string_list argv CLEANUP_VECTOR = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(first); i++)
		TRY(vector_push(&argv, first[i]));
	vector_for_each(argument, arguments)
		TRY(vector_push(&argv, *argument));
	TRY(vector_push(&argv, NULL));

	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "cannot run " OPERF);
	int writing CLEANUP(close) = ends[1];
	recorder->output = ends[0];
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	/* So that a talkative command does not wait while we read the profile. */
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
	signal(SIGCHLD, SIG_DFL);
	pid_t parent = getpid(), pid = fork();
	if (pid < 0)
		return error_os(errno, "cannot run " OPERF);
	if (!pid)
		become_operf(argv.items, writing, parent);
	recorder->pid = pid;
	recorder->was_started = true;
	return NULL;
}

static bool take_output(struct own_recorder *recorder)
{
	struct text *tail = &recorder->tail;
	char block[TAIL_BYTES];
	size_t taken = 0;
	while (recorder->output >= 0 && taken < PIPE_BYTES) {
		ssize_t length = read(recorder->output, block, sizeof(block));
		if (!length)
			close_fd(&recorder->output);
		if (length <= 0)
			break;
		taken += (size_t)length;
		for (char *nul = block; (nul = memchr(nul, 0, (size_t)(block + length - nul)));)
			*nul = '?';
		text_add_bytes(tail, block, (size_t)length);
		if (tail->length > 2 * (size_t)TAIL_BYTES) {
			memmove(tail->data, tail->data + tail->length - TAIL_BYTES, TAIL_BYTES + 1);
			tail->length = TAIL_BYTES;
		}
	}
	return taken > 0;
}

bool own_recorder_poll(struct own_recorder *recorder)
{
	int status = 0;
	bool has_ended = recorder->pid && waitpid(recorder->pid, &status, WNOHANG);
	if (has_ended) {
		recorder->pid = 0;
		recorder->has_failed = status != 0;
	}
	return take_output(recorder) || has_ended;
}

void own_recorder_stop(struct own_recorder *recorder)
{
	if (!recorder->pid)
		return;
	/* The whole group, as Ctrl-C would: a script's children must not run on unseen. */
	if (kill(-recorder->pid, SIGTERM))
		kill(recorder->pid, SIGTERM);
	while (recorder->pid) {
		poll(&(struct pollfd){recorder->output, POLLIN, 0}, 1, STOP_POLL_MS);
		own_recorder_poll(recorder);
	}
}

struct error *own_recorder_explain(const struct own_recorder *recorder)
{
	char *copy CLEANUP(free) = strdup(text_string(&recorder->tail));
	TRY_ALLOC(copy);
	struct path speaker =
		path_format("%s: ", base_name(sibling_program("optop", "operf").text));
	bool is_ours = false;
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		is_ours |= strstr(line, speaker.text) || starts_with(line, OPTOP ": ");
		if (is_ours && *line) {
			put_visible(stderr, line);
			fputc('\n', stderr);
		}
	}
	return error_new(is_ours ? "the recording failed"
				 : "the recording failed, as " OPERF " was killed");
}

void own_recorder_deinit(struct own_recorder *recorder)
{
	own_recorder_stop(recorder);
	close_fd(&recorder->output);
	text_deinit(&recorder->tail);
	DIR *listing CLEANUP(closedir) = opendir(recorder->scratch_folder.text);
	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		unlinkat(dirfd(listing), entry->d_name, 0);
	if (listing)
		rmdir(recorder->scratch_folder.text);
}
