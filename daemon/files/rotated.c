#include "daemon/files/rotated.h"

#include <ctype.h>
#include <fcntl.h>

#include "daemon/files/output.h"
#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/cli/cli.h"
#include "lib/store/dbfile.h"

#define UNSHIPPED_SUFFIX ".unshipped"
/* An unshipped marker is created just before its file. One this old with no file is stale. */
#define STRAY_MARK_AGE (60 * SECOND)

/* A period of 10m is plainly minutes, but one of 500m is more likely a size. */
enum {
	FEWEST_AMBIGUOUS_MINUTES = 100
};

static struct error *parse_limit(const char *text, double ambiguous_from, struct limit *limit)
{
	struct path copy = path_format("%s", text);
	char *unit;
	double number = strtod(copy.text, &unit);
	bool has_number = unit != copy.text;
	unit = trim(unit);
	if (has_number && !*unit)
		return error_new(
			"'%s' needs a unit: s, min, h or d for a time, or K, M or G for a size",
			text);
	if (has_number && !strcmp(unit, "m") && number >= ambiguous_from)
		return error_new("'%s' is ambiguous; write %gmin for a time, or %gM for a size",
				 text, number, number);
	uint64_t bytes;
	if (strcmp(unit, "m") != 0 && parse_size(text, &bytes) && bytes) {
		limit->size = bytes;
		return NULL;
	}
	struct error *no_time CLEANUP(error_free) = parse_positive_duration(text, &limit->time);
	return no_time ? error_new("'%s' is neither a time, such as 30s, 10min or 7d, nor a size, "
				   "such as 50M or 2G",
				   text)
		       : NULL;
}

struct error *limit_parse_period(const char *text, struct limit *limit)
{
	return parse_limit(text, FEWEST_AMBIGUOUS_MINUTES, limit);
}

struct error *limit_parse_keep(const char *text, struct limit *limit)
{
	return parse_limit(text, 0, limit);
}

static struct path mark_of(const char *name)
{
	return path_format(".%s" UNSHIPPED_SUFFIX, name);
}

struct error *rotated_mark_unshipped(int folder, const char *name)
{
	int fd CLEANUP(close) = -1;
	return output_create_file(folder, mark_of(name).text, O_WRONLY, &fd);
}

void rotated_mark_shipped(int folder, const char *name)
{
	unlinkat(folder, mark_of(name).text, 0);
}

static void remove_if_stray_mark(int folder, const char *mark)
{
	if (*mark != '.' || !ends_with(mark + 1, UNSHIPPED_SUFFIX))
		return;
	struct path name =
		path_format("%.*s", (int)(strlen(mark + 1) - strlen(UNSHIPPED_SUFFIX)), mark + 1);
	struct stat status;
	if (dbfile_is_rotated_name(name.text) && faccessat(folder, name.text, F_OK, 0) &&
	    !fstatat(folder, mark, &status, AT_SYMLINK_NOFOLLOW) &&
	    file_stamp(&status).modified + STRAY_MARK_AGE < clock_read(CLOCK_REALTIME))
		unlinkat(folder, mark, 0);
}

static int compare_ages(const void *left, const void *right)
{
	const struct rotated_file *a = left, *b = right;
	if (a->is_in_future != b->is_in_future)
		return a->is_in_future ? -1 : 1;
	return strcmp(a->name.text, b->name.text);
}

struct error *rotated_list_read(int folder, rotated_list *files)
{
	DIR *entries CLEANUP(closedir) = opendir(path_of_fd(folder).text);
	if (!entries)
		return error_os(errno, "cannot list the session folder");
	/* Later ones are from before the clock was set back. */
	struct short_text present = dbfile_rotated_name(clock_read(CLOCK_REALTIME) + SECOND);
	for (const struct dirent *entry; (entry = readdir(entries));) {
		struct stat status;
		remove_if_stray_mark(folder, entry->d_name);
		if (!dbfile_is_rotated_name(entry->d_name) ||
		    fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		struct rotated_file file = {
			.stamp = file_stamp(&status),
			.is_in_future = strcmp(entry->d_name, present.text) > 0,
			.is_unshipped = !faccessat(folder, mark_of(entry->d_name).text, F_OK, 0)};
		memcpy(file.name.text, entry->d_name, strlen(entry->d_name) + 1);
		TRY(vector_push(files, file));
	}
	vector_sort(files, compare_ages);
	return NULL;
}

size_t rotated_count_unshipped(int folder)
{
	rotated_list files CLEANUP_VECTOR = {0};
	error_free(rotated_list_read(folder, &files));
	size_t count = 0;
	vector_for_each(file, &files)
		count += file->is_unshipped;
	return count;
}

int rotated_open(int folder, const char *name)
{
	return openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* Gives false, and keeps the file, if it is named like a rotated profile but is not one. */
static bool delete_if_ours(int folder, const struct rotated_file *file, const char *why)
{
	const char *name = file->name.text;
	int fd CLEANUP(close) = rotated_open(folder, name);
	if (fd < 0 || dbfile_read_header(fd).kind != DBFILE_PROFILE || dbfile_is_locked(fd))
		return false;
	if (dbfile_remove(folder, name)) {
		if (errno != ENOENT)
			cli_say("warning: cannot delete %s: %s", name, strerror(errno));
		return false;
	}
	if (!unlinkat(folder, mark_of(name).text, 0))
		cli_say("warning: deleted %s %s, though it was never shipped", name, why);
	else
		cli_say("deleted %s %s", name, why);
	return true;
}

struct error *rotated_prune(int folder, struct limit keep, const char *just_finished)
{
	rotated_list files CLEANUP_VECTOR = {0};
	TRY(rotated_list_read(folder, &files));
	uint64_t total = 0, now = clock_read(CLOCK_REALTIME);
	vector_for_each(file, &files)
		total += file->stamp.size;
	vector_for_each(file, &files) {
		bool is_newest = file == files.items + files.count - 1;
		bool has_expired = keep.time && file->stamp.modified + keep.time < now;
		if (!has_expired && (is_newest || same_text(file->name.text, just_finished)))
			continue;
		if (has_expired || (keep.size && total > keep.size))
			delete_if_ours(folder, file, "for --keep");
		total -= file->stamp.size;
	}
	return NULL;
}

bool rotated_delete_oldest(int folder)
{
	rotated_list files CLEANUP_VECTOR = {0};
	struct error *error CLEANUP(error_free) = rotated_list_read(folder, &files);
	if (error)
		return false;
	vector_for_each(file, &files) {
		if (delete_if_ours(folder, file, "to make room, as the disk is full"))
			return true;
	}
	return false;
}
