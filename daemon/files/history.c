#include "daemon/files/history.h"

#include <fcntl.h>

#include "lib/base/clock.h"
#include "lib/base/message.h"
#include "lib/cli/cli.h"
#include "lib/cli/moment.h"
#include "lib/store/dbfile.h"
#include "lib/store/read/profile.h"

enum {
	SHOWN_TARGET_LENGTH = 60
};

typedef VECTOR(uint64_t) number_list;

static bool exists(int folder, const char *name)
{
	return !fstatat(folder, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW);
}

static int open_profile(int folder, const char *name)
{
	int fd CLEANUP(close) =
		openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && dbfile_read_header(fd).kind == DBFILE_PROFILE ? take_fd(&fd) : -1;
}

struct message history_describe(int folder, const char *name)
{
	struct profile profile DEINIT(profile_deinit) = {0};
	struct path path = path_format("%s/%s", path_of_fd(folder).text, name);
	struct error *error CLEANUP(error_free) = profile_peek_at_file(&profile, path.text, false);
	if (error || profile.runs.count < 2)
		return message_format("no readable recording");
	const struct run *last = &profile.runs.items[profile.runs.count - 1];
	struct message runs = message_format("%zu runs, the last ", profile.runs.count - 1);
	return message_format("%s'%.*s%s' of %s", profile.runs.count > 2 ? runs.text : "",
			      SHOWN_TARGET_LENGTH, last->target,
			      strlen(last->target) > SHOWN_TARGET_LENGTH ? "..." : "",
			      format_clock(last->started / SECOND).text);
}

static int compare_newest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static struct error *list_earlier(int folder, number_list *numbers)
{
	DIR *entries CLEANUP(closedir) = opendir(path_of_fd(folder).text);
	if (!entries)
		return error_os(errno, "cannot list the session folder");
	for (const struct dirent *entry; (entry = readdir(entries));) {
		uint64_t number = dbfile_earlier_number(entry->d_name);
		if (number)
			TRY(vector_push(numbers, number));
	}
	vector_sort(numbers, compare_newest_first);
	return NULL;
}

static struct error *choose_older_name(const struct history *history, int folder, const char *name,
				       struct path *older)
{
	number_list numbers CLEANUP_VECTOR = {0};
	if (history->is_session)
		TRY(list_earlier(folder, &numbers));
	*older = history->is_session
			 ? path_format(
				   "%s",
				   dbfile_earlier_name(numbers.count ? *numbers.items + 1 : 1).text)
			 : path_format(".%.200s.older", name);
	return NULL;
}

struct error *history_move_aside(struct history *history, int folder, const char *shown)
{
	const char *name = base_name(shown);
	struct path older, previous = history->is_session
					      ? path_format(PREVIOUS_SESSION DBFILE_SUFFIX)
					      : path_format("%.200s.old", name);
	struct stat status;
	if (!fstatat(folder, previous.text, &status, AT_SYMLINK_NOFOLLOW)) {
		if (S_ISDIR(status.st_mode))
			return error_os(EISDIR, "cannot rename %s to %s", shown, previous.text);
		TRY(choose_older_name(history, folder, name, &older));
		if (dbfile_rename(folder, previous.text, older.text))
			return error_os(errno, "cannot rename %s to %s", previous.text, older.text);
		memcpy(history->older, older.text, strlen(older.text) + 1);
	}
	if (dbfile_rename(folder, name, previous.text)) {
		struct error *error =
			error_os(errno, "cannot rename %s to %s", shown, previous.text);
		if (*history->older)
			dbfile_rename(folder, history->older, previous.text);
		*history->older = '\0';
		return error;
	}
	memcpy(history->previous, previous.text, strlen(previous.text) + 1);
	return NULL;
}

void history_undo(struct history *history, int folder, const char *shown)
{
	if (*history->previous && !dbfile_rename(folder, history->previous, base_name(shown)) &&
	    *history->older)
		dbfile_rename(folder, history->older, history->previous);
	*history->previous = *history->older = '\0';
}

static struct path beside(const char *shown, const char *name)
{
	return path_format("%.*s%s", (int)(base_name(shown) - shown), shown, name);
}

static uint64_t size_with_log(int folder, const char *name)
{
	struct stat file = {0}, log = {0};
	fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW);
	fstatat(folder, path_format("%s-wal", name).text, &log, AT_SYMLINK_NOFOLLOW);
	return (uint64_t)(file.st_size + log.st_size);
}

static void delete_aloud(int folder, const char *name, const char *shown, const char *why)
{
	struct message held = history_describe(folder, name);
	if (!dbfile_remove(folder, name))
		cli_say("deleted %s (%s), as %s", shown, held.text, why);
	else if (errno != ENOENT)
		cli_say("warning: cannot delete %s: %s", shown, strerror(errno));
}

/* The current and the previous recording count toward the limits, but always stay. */
static void prune(int folder, const char *shown)
{
	number_list numbers CLEANUP_VECTOR = {0};
	error_free(list_earlier(folder, &numbers));
	size_t count = 1 + (size_t)exists(folder, PREVIOUS_SESSION DBFILE_SUFFIX);
	uint64_t bytes = size_with_log(folder, CURRENT_SESSION DBFILE_SUFFIX) +
			 size_with_log(folder, PREVIOUS_SESSION DBFILE_SUFFIX);
	vector_for_each(number, &numbers) {
		struct short_text name = dbfile_earlier_name(*number);
		int fd CLEANUP(close) = open_profile(folder, name.text);
		if (fd < 0 || dbfile_is_locked(fd))
			continue;
		uint64_t size = size_with_log(folder, name.text);
		if (count < KEPT_RECORDINGS && bytes + size <= KEPT_BYTES) {
			count++;
			bytes += size;
			continue;
		}
		struct message why =
			count < KEPT_RECORDINGS
				? message_format("a session folder keeps %s",
						 format_size(KEPT_BYTES).text)
				: message_format("a session folder keeps its last %d recordings",
						 KEPT_RECORDINGS);
		delete_aloud(folder, name.text, beside(shown, name.text).text, why.text);
	}
}

void history_commit(struct history *history, int folder, const char *shown)
{
	struct path previous = beside(shown, history->previous);
	if (history->is_session)
		prune(folder, shown);
	else if (*history->older)
		delete_aloud(folder, history->older, previous.text, "--db keeps one older file");
	if (!history->is_session && *history->previous && !history->is_quiet)
		cli_say("replaced %s (%s), which is now %s", shown,
			history_describe(folder, history->previous).text, previous.text);
	*history->previous = *history->older = '\0';
}
