#include "lib/oprofile/session.h"

#include <fcntl.h>

#include "lib/base/clock.h"
#include "lib/base/confined.h"
#include "lib/base/parse.h"
#include "lib/oprofile/session_boot.h"
#include "lib/oprofile/session_rows.h"

#define STATS_FOLDER "stats/"

enum {
	MAX_DEPTH = 200,
	MAX_FILE_BYTES = 1 << 30
};

struct session {
	const char *folder;
	struct pool strings;
	string_list files; /* from the folder */
	struct session_rows rows;
	const char *first_skipped;
	uint64_t skipped, lost, throttled;
	time_t first_change, last_change; /* of the sample files */
};

static void session_deinit(struct session *session)
{
	pool_deinit(&session->strings);
	vector_free(&session->files);
	session_rows_deinit(&session->rows);
}

/* Takes the descriptor. Follows no link, so a session cannot lead out of itself. */
static struct error *list_files(struct session *session, int fd, const char *prefix, int depth)
{
	DIR *folder CLEANUP(closedir) = fdopendir(fd);
	if (!folder) {
		close_fd(&fd);
		return error_os(errno, "cannot read %s/%s", session->folder, prefix);
	}
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		int inner =
			openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (inner < 0 && errno != ENOTDIR && errno != ELOOP)
			return error_os(errno, "cannot read %s/%s%s", session->folder, prefix,
					entry->d_name);
		if (depth == MAX_DEPTH)
			close_fd(&inner);
		const char *path = pool_format(&session->strings, "%s%s%s", prefix, entry->d_name,
					       inner < 0 ? "" : "/");
		if (!path) {
			close_fd(&inner);
			return error_no_memory();
		}
		TRY(inner < 0 ? vector_push(&session->files, path)
			      : list_files(session, inner, path, depth + 1));
	}
	return NULL;
}

static int compare_files(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;
	int order = COMPARE(strstr(a, "/{cg}/") != NULL, strstr(b, "/{cg}/") != NULL);
	return order ? order : strcmp(a, b);
}

static struct error *check_abi(const char *folder, const struct finder *finder)
{
	const char *inner = finder->is_archive ? path_below(finder->root, folder) : NULL;
	struct path path = path_format("%s/../../abi", inner ? inner : folder);
	int fd CLEANUP(close) =
		inner ? confined_open(finder->root, path.text) : open_regular(path.text);
	char text[4096] = "";
	return fd < 0 || read(fd, text, sizeof(text) - 1) < 0 ? NULL : sample_abi_check(text);
}

/* What OProfile itself left out, as opposed to what the kernel had no room for. */
static const char *describe_omission(const char *name)
{
	static const char *const causes[][2] = {
		{"bt_", "callers that were in no known mapping"},
		{"no_mapping", "samples that were in no known mapping"},
		{"lost_kernel", "kernel samples that were in no known module"},
		{"no_app", "samples of processes that it knew nothing about"},
		{"samplefile", "samples whose file it could not open"},
		{"invalid", "samples whose address did not suit their CPU mode"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(causes); i++) {
		if (strstr(name, causes[i][0]))
			return causes[i][1];
	}
	return "samples";
}

/* There is a file for each cause of loss, and an empty one for each event that was throttled. */
static struct error *read_statistic(struct session *session, const char *name, int fd)
{
	char text[32] = "";
	uint64_t number;
	session->throttled += starts_with(name, "throttled/");
	if (starts_with(name, "total") || read(fd, text, sizeof(text) - 1) <= 0 ||
	    !parse_unsigned(trim(text), &number) || !number || number > UINT32_MAX ||
	    ends_with(name, "_received"))
		return NULL;
	if (strstr(name, "record") || strstr(name, "overflow")) {
		session->lost += number;
		return NULL;
	}
	return session_rows_note(&session->rows, !strstr(name, "bt_"),
				 message_format("OProfile left out %s %s (%.100s)",
						group_digits(number).text, describe_omission(name),
						name)
					 .text);
}

static struct error *read_samples(struct session *session, const struct sample_path *path, int fd)
{
	struct stat status;
	char header[LONG_SAMPLE_HEADER_SIZE] = {0};
	if (fstat(fd, &status) || pread(fd, header, sizeof(header), 0) < 0)
		return error_os(errno, "reading failed");
	uint64_t wanted = sample_file_used_size(header);
	wanted = wanted < (uint64_t)status.st_size ? wanted : (uint64_t)status.st_size;
	if (wanted > MAX_FILE_BYTES)
		return error_new("it is too large for a sample file");
	void *data CLEANUP(free) = malloc(wanted + 1);
	TRY_ALLOC(data);
	ssize_t size = pread(fd, data, wanted, 0);
	if (size < 0)
		return error_os(errno, "reading failed");
	struct sample_file file;
	TRY(sample_file_parse(data, (size_t)size, &file));
	session->rows.profile->files.items[session->rows.profile->files.count - 1].size +=
		(uint64_t)size;
	struct run *run = &session->rows.profile->runs.items[session->rows.run];
	uint64_t written = timespec_nanoseconds(status.st_mtim);
	run->started = run->started && run->started < written ? run->started : written;
	if (!session->first_change || status.st_ctime < session->first_change)
		session->first_change = status.st_ctime;
	if (status.st_ctime > session->last_change)
		session->last_change = status.st_ctime;
	return session_rows_add(&session->rows, path, &file);
}

static struct error *read_entry(struct session *session, const char *name)
{
	int fd CLEANUP(close) = open_regular_in_root(session->folder, name);
	if (fd < 0 && errno != EINVAL && errno != EISDIR)
		return error_os(errno, "cannot read %s/%s", session->folder, name);
	struct sample_path path;
	if (fd >= 0 && starts_with(name, STATS_FOLDER)) {
		TRY(read_statistic(session, name + strlen(STATS_FOLDER), fd));
	} else if (fd >= 0 && sample_path_parse(name, &path)) {
		struct error *error = read_samples(session, &path, fd);
		if (error)
			return error_wrap(error, "replace or move away %s/%s", session->folder,
					  name);
	} else if (!session->skipped++) {
		session->first_skipped = name;
	}
	return NULL;
}

static struct error *add_omissions(struct session *session)
{
	struct session_rows *rows = &session->rows;
	if (session->skipped)
		TRY(session_rows_note(
			rows, true,
			message_format("skipped what is no regular sample file: %.2000s%s",
				       session->first_skipped,
				       session->skipped > 1 ? " and more" : "")
				.text));
	const struct loss losses[] = {
		{rows->run, .cpu = NOT_SEPARATED, .cause = LOSS_OVERFLOW, .count = session->lost},
		{rows->run, .cpu = NOT_SEPARATED, .cause = LOSS_THROTTLED,
		 .count = session->throttled},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(losses); i++) {
		if (losses[i].count)
			TRY(vector_push(&rows->profile->losses, losses[i]));
	}
	return NULL;
}

bool oprofile_is_session(const char *folder)
{
	struct stat status;
	return !lstat(path_format("%s/{root}", folder).text, &status) ||
	       !lstat(path_format("%s/{kern}", folder).text, &status);
}

struct error *oprofile_read_session(struct profile *profile, const char *folder,
				    struct finder *finder, bool with_lines)
{
	struct session session DEINIT(session_deinit) = {.folder = folder};
	int fd CLEANUP(close) = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "cannot read %s", folder);
	struct error *error = check_abi(folder, finder);
	if (error)
		return error_wrap(error, "cannot read %s", folder);
	TRY(list_files(&session, take_fd(&fd), "", 0));
	vector_sort(&session.files, compare_files);
	TRY(session_rows_begin(&session.rows, profile, folder));
	vector_for_each(name, &session.files)
		TRY(read_entry(&session, *name));
	if (!session.rows.events.count)
		return error_new("%s holds none of OProfile's sample files", folder);
	TRY(add_omissions(&session));
	session.rows.is_of_this_boot =
		session_is_of_this_boot(folder, session.first_change, session.last_change);
	TRY(session_rows_name(&session.rows, finder, with_lines));
	profile_end_memory(profile);
	return NULL;
}
