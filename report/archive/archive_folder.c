#include "report/archive/archive_folder.h"

#include <fcntl.h>

#include "lib/base/confined.h"
#include "lib/base/message.h"
#include "lib/cli/cli.h"

enum {
	BLOCK_SIZE = 1 << 16
};

struct error *archive_folder_open(struct archive_folder *archive, const char *path)
{
	TRY(confined_make_root(path));
	*archive = (struct archive_folder){path_absolute(path), status_line_create(), 0, 0};
	return NULL;
}

void archive_folder_close(struct archive_folder *archive)
{
	status_line_clear(&archive->status);
}

/* These signals are blocked while a temporary file exists, so that none is left behind. */
static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

static void hold_signals(struct archive_draft *draft)
{
	sigset_t held;
	sigemptyset(&held);
	for (size_t i = 0; i < ARRAY_LENGTH(ending_signals); i++) {
		struct sigaction action;
		if (!sigaction(ending_signals[i], NULL, &action) && action.sa_handler == SIG_DFL)
			sigaddset(&held, ending_signals[i]);
	}
	draft->holds_signals = !sigprocmask(SIG_BLOCK, &held, &draft->old_mask);
}

static bool is_interrupted(void)
{
	sigset_t pending;
	return !sigpending(&pending) && !sigisemptyset(&pending);
}

struct error *archive_draft_begin(const struct archive_folder *archive, const char *path,
				  struct archive_draft *draft)
{
	const char *root = archive->path.text;
	draft->path = confined_path(root, path);
	const char *inner = path_below(root, draft->path.text);
	if (!inner || !*inner)
		return error_os(inner ? EISDIR : errno, "cannot create %s%s", root, path);
	struct error *error = confined_make_parent(root, inner, &draft->folder);
	if (error)
		return error_wrap(error, "cannot create %s", draft->path.text);
	hold_signals(draft);
	struct path temporary =
		path_format("%s/.oparchive.%d", path_parent(draft->path.text).text, getpid());
	draft->fd = openat(draft->folder, base_name(temporary.text),
			   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (draft->fd < 0)
		return error_os(errno, "cannot create %s", draft->path.text);
	draft->temporary = temporary;
	return NULL;
}

/* To NAME.old, or else NAME.old.2 and so on. */
static struct error *set_aside(struct archive_folder *archive, const struct archive_draft *draft)
{
	const char *name = base_name(draft->path.text);
	struct path kept = path_format("%s.old", name);
	struct stat status;
	for (unsigned number = 2; !fstatat(draft->folder, kept.text, &status, AT_SYMLINK_NOFOLLOW);
	     number++)
		kept = path_format("%s.old.%u", name, number);
	if (renameat(draft->folder, name, draft->folder, kept.text))
		return errno == ENOENT ? NULL
				       : error_os(errno, "cannot rename %s", draft->path.text);
	status_line_clear(&archive->status);
	cli_say("the earlier %s is kept as %s", draft->path.text, kept.text);
	return NULL;
}

struct error *archive_draft_publish(struct archive_folder *archive, struct archive_draft *draft,
				    const struct stat *original, bool keeps_old)
{
	const char *name = base_name(draft->path.text);
	/* Some file systems have no modes or times to set. */
	(void)fchmod(draft->fd, (original->st_mode & 0755) | 0600);
	(void)futimens(draft->fd, (struct timespec[]){original->st_atim, original->st_mtim});
	struct stat status;
	if (fstat(draft->fd, &status) || close(take_fd(&draft->fd)))
		return error_os(errno, "cannot write %s", draft->path.text);
	if (keeps_old)
		TRY(set_aside(archive, draft));
	if (renameat(draft->folder, base_name(draft->temporary.text), draft->folder, name))
		return error_os(errno, "cannot write %s", draft->path.text);
	*draft->temporary.text = '\0';
	archive->files++;
	archive->bytes += (uint64_t)status.st_size;
	return NULL;
}

void archive_draft_deinit(struct archive_draft *draft)
{
	if (*draft->temporary.text)
		unlinkat(draft->folder, base_name(draft->temporary.text), 0);
	close_fd(&draft->fd);
	close_fd(&draft->folder);
	if (draft->holds_signals)
		sigprocmask(SIG_SETMASK, &draft->old_mask, NULL);
}

bool archive_has_other(const struct archive_folder *archive, const char *path, int fd)
{
	int kept CLEANUP(close) = confined_open(archive->path.text, path);
	for (off_t at = 0; kept >= 0; at += BLOCK_SIZE) {
		char ours[BLOCK_SIZE], theirs[BLOCK_SIZE];
		ssize_t length = pread(fd, ours, BLOCK_SIZE, at);
		if (length < 0 || pread(kept, theirs, BLOCK_SIZE, at) != length ||
		    memcmp(ours, theirs, (size_t)length) != 0)
			return true;
		if (!length)
			break;
	}
	return false;
}

struct error *archive_copy(struct archive_folder *archive, const char *path, int fd,
			   const struct stat *original)
{
	struct archive_draft draft DEINIT(archive_draft_deinit) = ARCHIVE_DRAFT_NONE;
	TRY(archive_draft_begin(archive, path, &draft));
	/* A file in /proc has a size of 0, and may have no end. */
	struct stat status;
	if (fstat(fd, &status))
		return error_os(errno, "cannot examine %s", path);
	char block[BLOCK_SIZE];
	ssize_t length = 0;
	for (off_t at = 0; at < status.st_size; at += length) {
		off_t left = status.st_size - at;
		length = pread(fd, block, left < BLOCK_SIZE ? (size_t)left : BLOCK_SIZE, at);
		if (length <= 0)
			break;
		if (is_interrupted())
			return error_new("interrupted");
		struct error *error = write_fully(draft.fd, block, (size_t)length);
		if (error)
			return error_wrap(error, "%s", draft.path.text);
		if (status_line_is_due(&archive->status))
			status_line_show(
				&archive->status,
				message_format("copying file %s, %s so far",
					       group_digits(archive->files + 1).text,
					       format_size(archive->bytes + (uint64_t)at).text)
					.text);
	}
	if (length < 0)
		return error_os(errno, "cannot read %s", path);
	return archive_draft_publish(archive, &draft, original,
				     archive_has_other(archive, path, draft.fd));
}
