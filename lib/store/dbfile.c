#include "lib/store/dbfile.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/store/schema.h"

const char *const dbfile_sidecars[3] = {"-wal", "-shm", "-journal"};

/* Offsets in SQLite's file header, whose numbers are big-endian. */
enum {
	AT_PAGE_SIZE = 16,
	AT_WRITE_VERSION = 18,
	AT_PAGE_COUNT = 28,
	AT_APPLICATION_ID = 68
};
enum {
	HEADER_SIZE = 100,
	WAL_VERSION = 2
};

static uint32_t big_endian(const unsigned char *bytes, size_t size)
{
	uint32_t value = 0;
	while (size--)
		value = value << 8 | *bytes++;
	return value;
}

struct dbfile_header dbfile_read_header(int fd)
{
	static const char magic[] = "SQLite format 3";
	unsigned char bytes[HEADER_SIZE] = {0};
	struct stat status = {0};
	ssize_t length = fstat(fd, &status) ? -1 : pread(fd, bytes, sizeof(bytes), 0);
	struct dbfile_header header = {.kind = DBFILE_FOREIGN, .size = (uint64_t)status.st_size};
	if (length == 0)
		header.kind = DBFILE_EMPTY;
	header.is_perf_data = !memcmp(bytes, "PERFILE2", 8);
	if (memcmp(bytes, magic, sizeof(magic)) != 0)
		return header;
	bool ours = big_endian(bytes + AT_APPLICATION_ID, 4) == APPLICATION_ID;
	header.kind = ours ? DBFILE_PROFILE : DBFILE_OTHER_SQLITE;
	header.uses_wal = bytes[AT_WRITE_VERSION] == WAL_VERSION;
	uint64_t page_size = big_endian(bytes + AT_PAGE_SIZE, 2);
	header.expected_size = length < HEADER_SIZE ? HEADER_SIZE
						    : (page_size == 1 ? 65536 : page_size) *
							      big_endian(bytes + AT_PAGE_COUNT, 4);
	return header;
}

struct error *dbfile_check_header(const struct dbfile_header *header, const char *name,
				  bool has_log)
{
	if (header->kind == DBFILE_EMPTY)
		return error_new("%s is empty; record a profile with " OPERF, name);
	if (header->is_perf_data)
		return error_new("%s is perf's recording, not an oplite profile; " OPIMPORT
				 " converts it",
				 name);
	if (header->kind == DBFILE_FOREIGN &&
	    (ends_with(name, ".gz") || ends_with(name, ".xz") || ends_with(name, ".zst")))
		return error_new(
			"%s is not an oplite profile; it is compressed, so unpack it first", name);
	if (header->kind == DBFILE_FOREIGN)
		return error_new("%s is not an oplite profile", name);
	if (!has_log && header->size < header->expected_size)
		return error_new("%s is truncated: it has %" PRIu64 " of its %" PRIu64
				 " bytes; copy it again",
				 name, header->size, header->expected_size);
	return NULL;
}

struct error *dbfile_protect(const char *path)
{
	int fd CLEANUP(close) = path ? open_regular(path) : -1;
	if (fd < 0 || dbfile_read_header(fd).kind != DBFILE_PROFILE)
		return NULL;
	return error_new("%s is a profile, which this output would overwrite; name another file",
			 path);
}

/*
 * An open-file-description lock can be tested without being taken, and survives SQLite closing
 * its own descriptor. SQLite's locks lie a gigabyte further on.
 */
static struct flock first_byte(short type)
{
	return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
}

bool dbfile_lock(int fd)
{
	struct flock lock = first_byte(F_WRLCK);
	return !fcntl(fd, F_OFD_SETLK, &lock) || (errno != EAGAIN && errno != EACCES);
}

bool dbfile_is_locked(int fd)
{
	struct flock lock = first_byte(F_RDLCK);
	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

bool dbfile_find_recording(struct path *path)
{
	static const char *const folders[] = {SESSION_FOLDER, SYSTEM_SESSION_FOLDER};
	for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
		*path = path_format("%s/" CURRENT_SESSION DBFILE_SUFFIX, folders[i]);
		int fd CLEANUP(close) = open_regular(path->text);
		if (fd >= 0 && dbfile_is_locked(fd))
			return true;
	}
	return false;
}

struct short_text dbfile_rotated_name(uint64_t started)
{
	struct short_text name;
	struct tm utc = {0};
	gmtime_r(&(time_t){(time_t)(started / SECOND)}, &utc);
	size_t length = strftime(name.text, sizeof(name.text), "%Y%m%dT%H%M%S", &utc);
	snprintf(name.text + length, sizeof(name.text) - length, ".%03uZ" DBFILE_SUFFIX,
		 (unsigned)(started % SECOND / MILLISECOND));
	return name;
}

bool dbfile_is_rotated_name(const char *name)
{
	for (const char *shape = "00000000T000000.000Z" DBFILE_SUFFIX; *shape; shape++, name++) {
		if (*shape == '0' ? !isdigit((unsigned char)*name) : *name != *shape)
			return false;
	}
	return !*name;
}

struct short_text dbfile_earlier_name(uint64_t number)
{
	struct short_text name;
	snprintf(name.text, sizeof(name.text), EARLIER_SESSION "%" PRIu64 DBFILE_SUFFIX, number);
	return name;
}

uint64_t dbfile_earlier_number(const char *name)
{
	if (!starts_with(name, EARLIER_SESSION))
		return 0;
	uint64_t number = strtoull(name + strlen(EARLIER_SESSION), NULL, 10);
	return number < INT64_MAX && !strcmp(name, dbfile_earlier_name(number).text) ? number : 0;
}

int dbfile_rename(int folder, const char *from, const char *to)
{
	if (renameat(folder, from, folder, to))
		return -1;
	for (size_t i = 0; i < ARRAY_LENGTH(dbfile_sidecars); i++) {
		struct path old = path_format("%s%s", from, dbfile_sidecars[i]);
		struct path kept = path_format("%s%s", to, dbfile_sidecars[i]);
		if (renameat(folder, old.text, folder, kept.text))
			unlinkat(folder, kept.text, 0);
	}
	return 0;
}

int dbfile_remove(int folder, const char *name)
{
	if (unlinkat(folder, name, 0))
		return -1;
	for (size_t i = 0; i < ARRAY_LENGTH(dbfile_sidecars); i++)
		unlinkat(folder, path_format("%s%s", name, dbfile_sidecars[i]).text, 0);
	return 0;
}
