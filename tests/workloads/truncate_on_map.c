/* Preloaded: empties a file whose path ends in $TRUNCATED as soon as mmap has mapped it. */
#define _GNU_SOURCE
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *memory = (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
	const char *ending = fd < 0 ? NULL : getenv("TRUNCATED");
	if (!ending)
		return memory;
	char link[32], path[PATH_MAX] = "";
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) >= (ssize_t)strlen(ending) &&
	    !strcmp(path + strlen(path) - strlen(ending), ending) && truncate(path, 0))
		abort();
	return memory;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	return mmap(address, size, protection, flags, fd, offset);
}
