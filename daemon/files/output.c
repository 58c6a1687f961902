#include "daemon/files/output.h"

#include <fcntl.h>
#include <sys/file.h>

#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/cli/cli.h"
#include "lib/store/dbfile.h"
#include "lib/store/write/seal.h"

struct owner {
	uid_t user;
	gid_t group;
};

/* Under sudo, what we create is the caller's. -1 leaves it ours. */
static struct owner find_owner(void)
{
	uint64_t user, group;
	if (geteuid() || !parse_unsigned(or_empty(getenv("SUDO_UID")), &user) ||
	    !parse_unsigned(or_empty(getenv("SUDO_GID")), &group))
		return (struct owner){(uid_t)-1, (gid_t)-1};
	return (struct owner){(uid_t)user, (gid_t)group};
}

struct error *output_give_to_user(int fd, const char *shown)
{
	struct owner owner = find_owner();
	/* Some file systems have no owners to set. */
	if (fchownat(fd, "", owner.user, owner.group, AT_EMPTY_PATH) && errno != EPERM &&
	    errno != EINVAL && errno != EOPNOTSUPP)
		return error_os(errno, "cannot give %s to its user", shown);
	return NULL;
}

struct error *output_create_file(int folder, const char *name, int flags, int *fd)
{
	unlinkat(folder, name, 0);
	*fd = openat(folder, name, flags | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *fd < 0 ? error_os(errno, "cannot create %s", name) : output_give_to_user(*fd, name);
}

static struct error *refuse_link(const char *path)
{
	return error_new("%s is a symbolic link, which is not followed here as anyone may have put "
			 "it there; remove it, or name the real path",
			 path);
}

/* Moves *folder one step down, to the last part of `path`, which is created if it is missing. */
static struct error *enter_folder(int *folder, const char *path, bool keep_root_owned)
{
	const char *name = base_name(path);
	struct stat status;
	bool is_missing = fstatat(*folder, name, &status, AT_SYMLINK_NOFOLLOW);
	bool is_link = !is_missing && S_ISLNK(status.st_mode);
	if (is_link && !geteuid() && status.st_uid)
		return refuse_link(path);
	bool is_new = is_missing && !mkdirat(*folder, name, keep_root_owned ? 0755 : 0777);
	if (is_missing && !is_new && errno != EEXIST)
		return error_os(errno, "cannot create the folder %s", path);
	int flags = (is_new ? O_RDONLY : O_PATH) | (is_link ? 0 : O_NOFOLLOW);
	int inner = openat(*folder, name, flags | O_DIRECTORY | O_CLOEXEC);
	if (inner < 0)
		return error_os(errno, "cannot open the folder %s", path);
	close_fd(folder);
	*folder = inner;
	return is_new && !keep_root_owned ? output_give_to_user(inner, path) : NULL;
}

/* Step by step, as a link may be planted at any of them. */
struct error *output_open_folder(const char *path, bool keep_root_owned, int *result)
{
	int folder CLEANUP(close) = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	if (folder < 0)
		return error_os(errno, "cannot open the folder %s", path);
	for (size_t end = strspn(path, "/"); path[end]; end += strspn(path + end, "/")) {
		end += strcspn(path + end, "/");
		TRY(enter_folder(&folder, path_format("%.*s", (int)end, path).text,
				 keep_root_owned));
	}
	*result = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *result < 0 ? error_os(errno, "cannot open the folder %s", path) : NULL;
}

static struct error *open_folder(struct output *output, const char *path, bool keep_root_owned)
{
	TRY(output_open_folder(path, keep_root_owned, &output->folder));
	output->folder_path = path_absolute(path_of_fd(output->folder).text);

	/*
	 * Serializes recorders that start at once. The wait is bounded, as anyone can hold the
	 * lock.
	 */
	uint64_t give_up = monotonic_now() + 5 * SECOND;
	while (flock(output->folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK &&
	       monotonic_now() < give_up)
		usleep(10000);
	return NULL;
}

struct path output_path(const struct output_options *options)
{
	const char *session = options->session_dir ? options->session_dir : SESSION_FOLDER;
	const char *separator = ends_with(session, "/") ? "" : "/";
	return options->database
		       ? path_format("%s", options->database)
		       : path_format("%s%s" CURRENT_SESSION DBFILE_SUFFIX, session, separator);
}

static struct error *find_place(struct output *output, const struct output_options *options)
{
	output->shown = output_path(options);
	const char *name = base_name(output->shown.text);
	if (!*name || strlen(name) > NAME_MAX - 32)
		return error_new("'%s' is no usable name for a file; name one such as profile.db",
				 options->database ? options->database : options->session_dir);
	memcpy(output->name, name, strlen(name) + 1);
	output->history =
		(struct history){.is_session = !options->database, .is_quiet = options->quiet};
	return open_folder(output, path_parent(output->shown.text).text, options->keep_root_owned);
}

static struct error *check_no_links(const struct output *output)
{
	for (size_t i = 0; i <= ARRAY_LENGTH(dbfile_sidecars); i++) {
		const char *suffix = i ? dbfile_sidecars[i - 1] : "";
		struct path shown = path_format("%s%s", output->shown.text, suffix);
		struct stat status;
		if (fstatat(output->folder, base_name(shown.text), &status, AT_SYMLINK_NOFOLLOW))
			continue;
		if (S_ISLNK(status.st_mode))
			return refuse_link(shown.text);
		if (!S_ISREG(status.st_mode))
			return error_new("%s is not a regular file; name another with --db",
					 shown.text);
		if (i && status.st_nlink > 1)
			return error_new("%s is a hard link to some other file; remove it",
					 shown.text);
	}
	return NULL;
}

static struct error *refuse_busy(const struct output *output)
{
	return error_new("another recorder is writing %s; stop it first, or choose another "
			 "--session-dir or --db",
			 output->shown.text);
}

/* Locks the profile that is there, if any, so that no other recorder takes it. */
static struct error *claim_existing(struct output *output, const struct output_options *options)
{
	const char *shown = output->shown.text;
	TRY(check_no_links(output));
	int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	output->old_fd = openat(output->folder, output->name, O_RDWR | flags);
	if (output->old_fd < 0 && errno == EACCES && !options->append)
		output->old_fd = openat(output->folder, output->name, O_RDONLY | flags);
	if (output->old_fd < 0 && errno == ENOENT)
		return NULL;
	if (output->old_fd < 0)
		return error_os(errno, "choose another --session-dir or --db: cannot use %s",
				shown);
	if (dbfile_is_locked(output->old_fd))
		return refuse_busy(output);
	if (options->append && !options->quiet)
		output->appended_to = history_describe(output->folder, output->name);
	if (!dbfile_lock(output->old_fd))
		return refuse_busy(output);
	struct dbfile_header header = dbfile_read_header(output->old_fd);
	bool is_foreign = header.kind == DBFILE_FOREIGN || header.kind == DBFILE_OTHER_SQLITE;
	if (is_foreign && (options->database || options->append))
		return error_new(
			"%s is not an oplite profile, so it is left alone; name another file",
			shown);
	if (options->append && header.kind == DBFILE_PROFILE)
		output->fd = take_fd(&output->old_fd);
	else
		*output->appended_to.text = '\0';
	output->keeps_old = header.kind != DBFILE_EMPTY && !options->rewrites;
	return NULL;
}

struct path output_path_of(const struct output *output, const char *name)
{
	return path_format("%s/%s", output->folder_path.text, name);
}

static struct error *create_temporary(struct output *output)
{
	char name[sizeof(output->temporary)];
	snprintf(name, sizeof(name), ".%.200s.new", output->name);
	int left CLEANUP(close) =
		openat(output->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (left >= 0 && dbfile_is_locked(left))
		return refuse_busy(output);
	/* Left by a recorder that was killed before it could publish. */
	dbfile_remove(output->folder, name);
	output->fd = openat(output->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (output->fd < 0)
		return error_os(errno, "choose another --session-dir or --db: cannot create %s",
				output->shown.text);
	memcpy(output->temporary, name, sizeof(name));
	TRY(output_give_to_user(output->fd, output->shown.text));
	/* Some file systems have no modes to set. */
	if (fchmod(output->fd, 0600) && errno != EPERM && errno != EINVAL && errno != EOPNOTSUPP)
		return error_os(errno, "cannot give %s to its user", output->shown.text);
	dbfile_lock(output->fd);
	return store_create(output_path_of(output, name).text, output->shown.text);
}

static struct error *open_store(struct output *output)
{
	const char *name = *output->temporary ? output->temporary : output->name;
	return store_open(output_path_of(output, name).text, output->shown.text, &output->store);
}

/* For a file that stands in for another. Some file systems have no owners or modes to set. */
static void copy_permissions(int from, int to)
{
	struct stat status;
	if (!fstat(from, &status) && (!fchown(to, status.st_uid, status.st_gid) || errno == EPERM))
		fchmod(to, status.st_mode & ACCESSPERMS);
}

static size_t count_missing_folders(struct path path)
{
	size_t count = 0;
	while (access(path.text, F_OK) && errno == ENOENT && count < PATH_MAX) {
		path = path_parent(path.text);
		count++;
	}
	return count;
}

struct error *output_claim(struct output *output, const struct output_options *options)
{
	output->made_folders = count_missing_folders(path_parent(output_path(options).text));
	TRY(find_place(output, options));
	TRY(claim_existing(output, options));
	TRY(output->fd < 0 ? create_temporary(output) : open_store(output));
	if (options->rewrites)
		copy_permissions(output->old_fd, output->fd);
	return NULL;
}

static struct error *put_in_place(struct output *output)
{
	if (output->old_fd >= 0 && output->keeps_old)
		TRY(history_move_aside(&output->history, output->folder, output->shown.text));
	if (dbfile_rename(output->folder, output->temporary, output->name)) {
		struct error *error = error_os(errno, "cannot create %s", output->shown.text);
		history_undo(&output->history, output->folder, output->shown.text);
		return error;
	}
	*output->temporary = '\0';
	output->is_provisional = true;
	close_fd(&output->old_fd);
	return NULL;
}

void output_confirm(struct output *output)
{
	if (*output->appended_to.text)
		cli_say("appending to %s, which has %s; reports add the runs up",
			output->shown.text, output->appended_to.text);
	*output->appended_to.text = '\0';
	output->is_provisional = false;
	output->made_folders = 0;
	history_commit(&output->history, output->folder, output->shown.text);
}

struct path output_copy_name(const struct output *output)
{
	return path_format(".%.200s.copy", output->name);
}

struct error *output_seal(const struct output *output, bool *is_copied)
{
	struct path path = output_path_of(output, output->name), copy = output_copy_name(output);
	bool is_sealed;
	TRY(store_seal(path.text, output->shown.text, &is_sealed));
	if (is_sealed)
		return NULL;
	int fd CLEANUP(close) = -1;
	TRY(output_create_file(output->folder, copy.text, O_RDWR, &fd));
	copy_permissions(output->fd, fd);
	struct error *error = store_seal_copy(path.text, output->shown.text,
					      output_path_of(output, copy.text).text);
	if (error)
		unlinkat(output->folder, copy.text, 0);
	*is_copied = !error;
	return error;
}

/* The reader keeps the old inode. SQLite sees that it has moved, and leaves our names alone. */
static struct error *replace_by_copy(struct output *output)
{
	bool is_copied = false;
	store_close(TAKE(output->store));
	TRY(output_seal(output, &is_copied));
	if (!is_copied)
		return NULL;
	struct path copy = output_copy_name(output);
	int fd CLEANUP(close) = openat(output->folder, copy.text, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || !dbfile_lock(fd) || dbfile_rename(output->folder, copy.text, output->name))
		return error_os(errno, "cannot rename %s", copy.text);
	close_fd(&output->fd);
	output->fd = take_fd(&fd);
	return NULL;
}

void output_finish(struct output *output)
{
	if (output_path_has_left(output_path_of(output, output->name).text, output->fd))
		return;
	struct error *error CLEANUP(error_free) =
		dbfile_read_header(output->fd).uses_wal ? replace_by_copy(output) : NULL;
	if (error)
		cli_say("warning: %s; its last commits stay in a file beside it that ends in -wal",
			error->message);
	/* Only now is its size known. */
	history_commit(&output->history, output->folder, output->shown.text);
}

struct error *output_publish(struct output *output)
{
	if (*output->temporary)
		TRY(put_in_place(output));
	if (!output->store)
		TRY(open_store(output));
	flock(output->folder, LOCK_UN);
	return NULL;
}

struct error *output_prepare_next(struct output *output, const struct output_options *options)
{
	TRY(find_place(output, options));
	return create_temporary(output);
}

struct error *output_publish_next(struct output *output, const struct output_options *options)
{
	TRY(claim_existing(output, options));
	struct error *error = output_publish(output);
	output_confirm(output);
	return error;
}

struct error *output_open_draft(struct output *output)
{
	flock(output->folder, LOCK_UN);
	return *output->temporary ? open_store(output) : NULL;
}

struct error *output_publish_draft(struct output *output)
{
	TRY(output_check_still_there(output));
	store_close(TAKE(output->store));
	if (*output->temporary)
		TRY(put_in_place(output));
	output_confirm(output);
	output_finish(output);
	return NULL;
}

struct error *output_check_still_there(const struct output *output)
{
	struct stat status;
	if (fstat(output->fd, &status) || status.st_nlink)
		return NULL;
	return error_new("%s was deleted while it was being written, so the profile is lost; "
			 "choose a --session-dir that nothing cleans",
			 output->shown.text);
}

bool output_path_has_left(const char *path, int fd)
{
	struct stat named, held;
	if (stat(path, &named))
		return errno == ENOENT || errno == ENOTDIR;
	return !fstat(fd, &held) && (held.st_dev != named.st_dev || held.st_ino != named.st_ino);
}

bool output_was_moved(const struct output *output)
{
	struct stat status;
	return !*output->temporary && !fstat(output->fd, &status) && status.st_nlink &&
	       output_path_has_left(output_path_of(output, output->name).text, output->fd);
}

uint64_t output_size(const struct output *output)
{
	struct stat file = {0}, log = {0};
	fstat(output->fd, &file);
	fstatat(output->folder, path_format("%s-wal", output->name).text, &log,
		AT_SYMLINK_NOFOLLOW);
	return (uint64_t)(file.st_size + log.st_size);
}

void output_remove(const struct output *output)
{
	dbfile_remove(output->folder, output->name);
}

/* Leaves the folder as it was before a start that has failed. */
static void withdraw(struct output *output)
{
	if (*output->temporary)
		dbfile_remove(output->folder, output->temporary);
	if (output->is_provisional && !*output->history.previous)
		output_remove(output);
	history_undo(&output->history, output->folder, output->shown.text);
	for (struct path folder = output->folder_path; output->made_folders && !rmdir(folder.text);
	     output->made_folders--)
		folder = path_parent(folder.text);
	*output->temporary = '\0';
	output->is_provisional = false;
	output->made_folders = 0;
}

void output_close(struct output *output)
{
	/* Close the store first: closing any descriptor of its file drops SQLite's POSIX locks. */
	store_close(TAKE(output->store));
	withdraw(output);
	close_fd(&output->fd);
	close_fd(&output->old_fd);
	close_fd(&output->folder);
}
