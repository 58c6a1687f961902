#include "lib/store/read/profile.h"

#include <ctype.h>

#include "lib/store/dbfile.h"
#include "lib/store/read/reading.h"

static void add_uri(struct text *uri, const char *path)
{
	text_add(uri, "file:%s", *path == '/' ? "//" : "");
	for (; *path; path++) {
		if (isalnum((unsigned char)*path) || *path == '/')
			text_add_bytes(uri, path, 1);
		else
			text_add(uri, "%%%02x", (unsigned char)*path);
	}
}

static struct error *cannot_open(const char *path)
{
	if (errno == EINVAL)
		return error_new("%s is not a regular file; a profile cannot be read from a pipe",
				 path);
	if (errno == EACCES)
		return error_new("no permission to read %s; its owner can share it with chmod +r",
				 path);
	return error_os(errno, "cannot open %s", path);
}

static uid_t writer_of(const struct stat *status)
{
	return status->st_mode & (S_IWGRP | S_IWOTH) ? ANY_USER : status->st_uid;
}

static struct error *open_file(struct profile_file *file, bool is_archived)
{
	int fd CLEANUP(close) = open_regular(file->path);
	if (fd < 0)
		return cannot_open(file->path);
	struct dbfile_header header = dbfile_read_header(fd);
	file->being_recorded = dbfile_is_locked(fd);
	file->is_archived = is_archived;
	struct stat status;
	file->writer = fstat(fd, &status) ? ANY_USER : writer_of(&status);
	close_fd(&fd); /* once SQLite has the file open, a close would drop its POSIX locks */

	struct path real = path_absolute(file->path);
	struct stat log = {0};
	bool has_log = !is_archived && !stat(path_format("%s-wal", real.text).text, &log);
	if (has_log && writer_of(&log) != file->writer)
		file->writer = ANY_USER;
	file->size = header.size + (uint64_t)log.st_size;
	TRY(dbfile_check_header(&header, file->path, has_log));

	/* Otherwise SQLite would create sidecars beside a copy, or fail on read-only media. */
	bool immutable = is_archived || (header.uses_wal && !has_log && !file->being_recorded);
	struct text uri DEINIT(text_deinit) = {0};
	add_uri(&uri, real.text);
	text_add(&uri, "?mode=ro%s", immutable ? "&immutable=1" : "");
	TRY(text_check(&uri));
	TRY_ALLOC(file->source = calloc(1, sizeof(*file->source)));
	struct connection *connection = &file->source->connection;
	TRY(connection_open(connection, uri.data, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI,
			    file->path));
	TRY(connection_run(connection, "BEGIN"));
	/* Before anything parses the schema, as that of a newer format may look damaged. */
	TRY(connection_check_format(connection));
	/* Each page is read once, so a cache would only take memory. */
	return connection_run(connection, "PRAGMA cache_size = 16");
}

struct error *profile_new_row(struct profile *profile, enum table_id table, void **row, row_id *id)
{
#define ADD_ROW(table_id, type, member)                                                            \
	case table_id:                                                                             \
		*id = (row_id)profile->member.count;                                               \
		TRY(vector_extend_to(&profile->member, (size_t)*id + 1));                          \
		*row = &profile->member.items[*id];                                                \
		return NULL;

	switch (table) {
		STORE_TABLES(ADD_ROW)
	default:
		return error_new("no such table");
	}
}

struct error *profile_add_rows(struct profile *profile, enum table_id table, const void *rows,
			       size_t count)
{
#define ADD_ROWS(table_id, type, member)                                                           \
	case table_id:                                                                             \
		TRY(vector_reserve(&profile->member, profile->member.count + count));              \
		memcpy(profile->member.items + profile->member.count, rows,                        \
		       count * sizeof(struct type));                                               \
		profile->member.count += count;                                                    \
		return NULL;

	switch (table) {
		STORE_TABLES(ADD_ROWS)
	default:
		return error_new("no such table");
	}
}

static struct error *begin_file(struct profile *profile, const char *path)
{
	struct profile_file file = {.path = path};
	TRY(pool_adopt(&profile->strings, &file.path));
#define BEGIN_TABLE(id, type, member)                                                              \
	TRY(vector_extend_to(&profile->member, 1));                                                \
	file.first[id] = (row_id)profile->member.count - 1;
	STORE_TABLES(BEGIN_TABLE)
	return vector_push(&profile->files, file);
}

static struct profile_file *last_file(const struct profile *profile)
{
	return &profile->files.items[profile->files.count - 1];
}

struct error *profile_begin_memory(struct profile *profile, const char *path)
{
	TRY(begin_file(profile, path));
	last_file(profile)->in_memory = true;
	return NULL;
}

void profile_end_memory(struct profile *profile)
{
	struct profile_file *file = last_file(profile);
#define END_TABLE(id, type, member)                                                                \
	file->count[id] = (row_id)profile->member.count - 1 - file->first[id];
	STORE_TABLES(END_TABLE)
}

struct error *profile_add_sample(struct profile *profile, struct sample sample)
{
	return vector_push(&last_file(profile)->samples, sample);
}

static struct error *load_tables(struct profile *profile, struct profile_file *file)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		if ((table != TABLE_CALL && table != TABLE_BRANCH) || !profile->omits_large_tables)
			TRY(profile_load_table(profile, file, table));
	}
	return NULL;
}

static struct error *add_file(struct profile *profile, const char *path, bool is_archived)
{
	TRY(begin_file(profile, path));
	struct profile_file *file = last_file(profile);
	TRY(open_file(file, is_archived));
	TRY(load_tables(profile, file));
	if (!file->count[TABLE_RUN] || !(file->count[TABLE_EVENT] || file->count[TABLE_PROBE] ||
					 file->count[TABLE_DEEPEST_FRAME]))
		return error_new(
			"%s holds no recording%s", path,
			file->being_recorded
				? " yet; try again in a moment"
				: ": its recorder ended as it began, or this is a copy that lacks its -wal file");
	return NULL;
}

struct error *profile_add_file(struct profile *profile, const char *path)
{
	return add_file(profile, path, false);
}

struct error *profile_add_archived_file(struct profile *profile, const char *path)
{
	return add_file(profile, path, true);
}

struct error *profile_peek_at_file(struct profile *profile, const char *path, bool is_archived)
{
	TRY(begin_file(profile, path));
	TRY(open_file(last_file(profile), is_archived));
	return profile_load_table(profile, last_file(profile), TABLE_RUN);
}

struct error *profile_catch_up(struct profile *profile)
{
	struct profile_file *file = last_file(profile);
	size_t runs = profile->runs.count;
	profile_release_files(profile);
	TRY(open_file(file, false));
	profile->runs.count -= file->count[TABLE_RUN];
	file->count[TABLE_RUN] = 0;
	TRY(load_tables(profile, file));
	return profile->runs.count < runs ? profile_bad_value(file, "run", "id") : NULL;
}

bool profile_run_has_probes(const struct profile *profile, row_id run)
{
	return profile->runs.items[run].origin == ORIGIN_OPTIME;
}

void profile_release_files(struct profile *profile)
{
	if (profile->parts)
		profile->parts->release(profile->parts);
	profile->parts = NULL;
	vector_for_each(file, &profile->files) {
		if (file->source)
			connection_close(&file->source->connection);
		free(TAKE(file->source));
	}
}

void profile_deinit(struct profile *profile)
{
	profile_release_files(profile);
#define FREE_TABLE(id, type, member) vector_free(&profile->member);
	STORE_TABLES(FREE_TABLE)
	vector_for_each(file, &profile->files) {
		vector_free(&file->samples);
		vector_free(&file->leaves[TABLE_FRAME]);
		vector_free(&file->leaves[TABLE_STACK]);
	}
	vector_free(&profile->files);
	pool_deinit(&profile->strings);
}
