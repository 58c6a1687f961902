#include "lib/base/user_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>

#include "lib/base/table.h"

enum {
	KEPT_SECONDS = 24 * 60 * 60,
	/* A profile may need the same disk. */
	FREE_BYTES_PER_CACHED_BYTE = 16
};

struct cache_header {
	char identity[248];
	uint64_t checksum;
};

/* In lanes, as hash_bytes waits for a multiplication at each word. */
static uint64_t checksum(const char *bytes, size_t size)
{
	uint64_t lanes[4] = {0}, words[4];
	for (; size >= sizeof(words); bytes += sizeof(words), size -= sizeof(words)) {
		memcpy(words, bytes, sizeof(words));
		lanes[0] = hash_word(lanes[0], words[0]);
		lanes[1] = hash_word(lanes[1], words[1]);
		lanes[2] = hash_word(lanes[2], words[2]);
		lanes[3] = hash_word(lanes[3], words[3]);
	}
	return hash_bytes(hash_bytes(0, lanes, sizeof(lanes)), bytes, size);
}

/* Under sudo the home may be another user's, who could also lead a link anywhere. */
static int enter_own_folder(int parent, const char *name)
{
	struct stat status;
	if (parent < 0 || fstat(parent, &status))
		return -1;
	if (status.st_uid == geteuid())
		mkdirat(parent, name, 0700);
	int flags =
		O_PATH | O_DIRECTORY | O_CLOEXEC | (status.st_uid == geteuid() ? 0 : O_NOFOLLOW);
	int folder CLEANUP(close) = openat(parent, name, flags);
	return folder >= 0 && !fstat(folder, &status) && status.st_uid == geteuid()
		       ? take_fd(&folder)
		       : -1;
}

int user_cache_open_folder(void)
{
	const char *home = or_empty(secure_getenv("HOME"));
	const char *chosen = or_empty(secure_getenv("XDG_CACHE_HOME"));
	struct path path = *chosen ? path_format("%s", chosen) : path_format("%s/.cache", home);
	if (*(*chosen ? chosen : home) != '/')
		return -1;
	int parent CLEANUP(close) =
		open(path_parent(path.text).text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *name = *base_name(path.text) ? base_name(path.text) : ".";
	int caches CLEANUP(close) = enter_own_folder(parent, name);
	return enter_own_folder(caches, "oplite");
}

bool user_cache_load(const char *path, const char *identity, struct cached_file *file)
{
	int fd CLEANUP(close) = open_regular(path);
	struct stat status;
	struct cache_header header;
	if (fd < 0 || fstat(fd, &status) || status.st_uid != geteuid() ||
	    (status.st_mode & (S_IWGRP | S_IWOTH)) || status.st_size < (off_t)sizeof(header) ||
	    read(fd, &header, sizeof(header)) != sizeof(header) ||
	    strncmp(header.identity, identity, sizeof(header.identity)) != 0)
		return false;
	size_t size = (size_t)status.st_size;
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (start == MAP_FAILED)
		return false;
	*file = (struct cached_file){start + sizeof(header), size - sizeof(header)};
	if (header.checksum != checksum(file->bytes, file->size))
		cached_file_close(file);
	return file->bytes != NULL;
}

void cached_file_close(struct cached_file *file)
{
	if (file->bytes)
		munmap(file->bytes - sizeof(struct cache_header),
		       file->size + sizeof(struct cache_header));
	*file = (struct cached_file){0};
}

/* It gets its name only once it is whole. */
void user_cache_save(const char *path, const char *identity, const void *bytes, size_t size)
{
	struct rlimit limit;
	struct statvfs disk;
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur != RLIM_INFINITY)
		return;
	int fd CLEANUP(close) =
		open(path_parent(path).text, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0 || fstatvfs(fd, &disk) ||
	    (uint64_t)disk.f_bavail * disk.f_frsize / FREE_BYTES_PER_CACHED_BYTE < size)
		return;
	struct cache_header header = {.checksum = checksum(bytes, size)};
	snprintf(header.identity, sizeof(header.identity), "%s", identity);
	struct error *error CLEANUP(error_free) = write_fully(fd, &header, sizeof(header));
	if (error || (error = write_fully(fd, bytes, size)))
		return;
	unlink(path);
	(void)!linkat(AT_FDCWD, path_of_fd(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

bool user_cache_make_room(int folder, const char *prefix, uint64_t size, uint64_t limit)
{
	DIR *listing CLEANUP(closedir) = opendir(path_of_fd(folder).text);
	if (!listing || size > limit)
		return false;
	/* The recent files are counted first, and the older ones stay as far as there is room. */
	time_t recent = time(NULL) - KEPT_SECONDS;
	for (int counts_old = 0; counts_old < 2 && size <= limit; counts_old++) {
		rewinddir(listing);
		for (const struct dirent *entry; (entry = readdir(listing));) {
			struct stat status;
			if (!starts_with(entry->d_name, prefix) ||
			    fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
			    (status.st_mtime < recent) != counts_old)
				continue;
			if (!counts_old || size + (uint64_t)status.st_size <= limit ||
			    unlinkat(folder, entry->d_name, 0))
				size += (uint64_t)status.st_size;
		}
	}
	return size <= limit;
}
