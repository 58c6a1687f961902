/*
 * usage: remapped_data FILE FIFO
 *
 * Takes page faults in memory that mremap has grown, and in some that it has moved to where the
 * file was mapped. It then waits for the FIFO to be closed, and faults there again.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

#define PAGE ((size_t)4096)
#define TOUCHER(name)                                                                              \
	SEPARATE static void name(char *start)                                                     \
	{                                                                                          \
		for (size_t i = 0; i < 50; i++)                                                    \
			*(volatile char *)&start[i * PAGE] = sizeof(#name);                        \
	}

TOUCHER(in_grown)
TOUCHER(in_file)
TOUCHER(in_moved_early)
TOUCHER(in_moved_late)

static char *check(char *start)
{
	if (start == MAP_FAILED)
		_exit(1);
	return start;
}

static char *map(size_t pages, int flags, int fd)
{
	return check(mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0));
}

int main(int argc, char **argv)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	int fd = argc == 3 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
	if (ftruncate(fd, 100 * PAGE))
		return 1;
	char *small = map(1, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	char *other = map(1, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	in_grown(check(mremap(small, PAGE, 4000 * PAGE, MREMAP_MAYMOVE)) + PAGE);
	char *place = map(100, MAP_SHARED, fd);
	munmap(place, 100 * PAGE);
	check(mremap(other, PAGE, 100 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place));
	in_moved_early(place);
	in_file(map(50, MAP_SHARED, fd));
	char byte;
	if (read(open(argv[2], O_RDONLY), &byte, 1) < 0)
		return 1;
	in_moved_late(place + 50 * PAGE);
	return 0;
}
