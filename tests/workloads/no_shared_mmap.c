/* Preloaded, it makes files refuse shared mappings, as they do on vboxsf and 9p. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/types.h>

void *mmap64(void *address, size_t length, int protection, int flags, int fd, off64_t offset)
{
	struct stat here, file;
	if ((flags & MAP_SHARED) && !fstat(fd, &file) && !stat(".", &here) &&
	    file.st_dev == here.st_dev) {
		errno = ENODEV;
		return MAP_FAILED;
	}
	__typeof__(mmap64) *real = dlsym(RTLD_NEXT, "mmap64");
	return real(address, length, protection, flags, fd, offset);
}

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	return mmap64(address, length, protection, flags, fd, offset);
}
