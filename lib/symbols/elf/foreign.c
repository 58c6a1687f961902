#include "lib/symbols/elf/foreign.h"

#include <fcntl.h>

#include "lib/base/parse.h"

enum {
	MAX_LINKS = 40, /* as in the kernel */
	MAX_HOLE_BYTES = 64 << 20
};

bool user_is_foreign(uid_t user)
{
	uint64_t caller;
	return user && user != geteuid() &&
	       (geteuid() || !parse_unsigned(or_empty(getenv("SUDO_UID")), &caller) ||
		caller != user);
}

static int refuse(int errnum)
{
	errno = errnum;
	return -1;
}

static int open_step(int folder, const char *name, struct stat *status)
{
	int handle CLEANUP(close) = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return handle < 0 || fstat(handle, status) ? -1 : take_fd(&handle);
}

/* Each step starts from a descriptor, so that nothing can be swapped between check and use. */
int open_through_safe_links(const char *path)
{
	struct stat status;
	struct path pending = path_format("%s", path);
	int at CLEANUP(close) = open_step(AT_FDCWD, *path == '/' ? "/" : ".", &status);
	uid_t linker = 0;
	int links = 0;
	for (char *rest = pending.text; rest && at >= 0;) {
		const char *name = strsep(&rest, "/");
		int next CLEANUP(close) = open_step(at, *name ? name : ".", &status);
		if (next < 0 || !S_ISLNK(status.st_mode)) {
			close_fd(&at);
			at = take_fd(&next);
			continue;
		}
		if (user_is_foreign(status.st_uid)) {
			if (linker && linker != status.st_uid)
				return refuse(EPERM);
			linker = status.st_uid;
		}
		struct path target = {0};
		if (++links > MAX_LINKS || readlinkat(next, "", target.text, PATH_MAX - 1) < 0)
			return refuse(ELOOP);
		pending = path_format("%s/%s", target.text, or_empty(rest));
		if (!rest)
			pending = target;
		rest = pending.text;
		if (*rest == '/') {
			close_fd(&at);
			at = open_step(AT_FDCWD, "/", &status);
		}
	}
	if (at >= 0 && linker && linker != status.st_uid)
		return refuse(EPERM);
	return at < 0 ? -1 : open_regular(path_of_fd(at).text);
}

bool file_has_vast_holes(int fd)
{
	struct stat status;
	if (fstat(fd, &status) || status.st_size - status.st_blocks * 512 <= MAX_HOLE_BYTES)
		return false;
	/* A file system that compresses has few blocks too, so the holes are measured. */
	off_t total = 0;
	for (off_t at = 0, hole; total <= MAX_HOLE_BYTES && (hole = lseek(fd, at, SEEK_HOLE)) >= 0;
	     total += at - hole) {
		at = lseek(fd, hole, SEEK_DATA);
		at = at < 0 ? status.st_size : at;
		if (at <= hole)
			break;
	}
	lseek(fd, 0, SEEK_SET);
	return total > MAX_HOLE_BYTES;
}
