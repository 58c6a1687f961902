/*
 * usage: faulting_data LIBRARY FILE [FIFO]
 *
 * Takes a known number of page faults in each kind of data. With a FIFO, it first waits for that to
 * be closed. Built with -DLIBRARY, it is the library.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define PAGE ((size_t)4096)
#define PAGES(name, count) __attribute__((aligned(4096))) char(name)[(count)*PAGE]

#ifdef LIBRARY
PAGES(in_library, 70);
#else
PAGES(initialized, 30) = {1};
PAGES(zeroed, 200);
static PAGES(in_child, 40);
PAGES(mangled, 20) __asm__("_ZN5space5tableE");

SEPARATE static void touch(char *start, size_t pages)
{
	for (size_t i = pages; i--;)
		*(volatile char *)&start[i * PAGE] = 1;
}

SEPARATE static void *touch_stack(void *unused)
{
	char deep[250 * PAGE];
	touch(deep, 250);
	return unused;
}

static char *map(void *place, size_t pages, int flags, int fd)
{
	char *start = mmap(place, pages * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (start == MAP_FAILED)
		_exit(1);
	return start;
}

int main(int argc, char **argv)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	char *heap = sbrk(401 * PAGE);
	if (argc < 4)
		touch(heap + PAGE, 400);
	void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	int fd = library ? open(argv[2], O_RDWR | O_CREAT, 0600) : -1;
	if (fd < 0 || ftruncate(fd, 50 * PAGE))
		return 1;
	char *file = map(NULL, 50, MAP_PRIVATE, fd), byte;
	if (argc > 3 && read(open(argv[3], O_RDONLY), &byte, 1) >= 0)
		touch(heap + PAGE, 400);
	touch(file, 50);
	touch(initialized, 30);
	touch(zeroed, 200);
	touch(mangled, 20);
	touch_stack(NULL);
	pthread_t thread;
	if (pthread_create(&thread, NULL, touch_stack, NULL) || pthread_join(thread, NULL))
		return 1;
	touch(map(NULL, 60, MAP_SHARED | MAP_ANONYMOUS, -1), 60);
	char *variable = dlsym(library, "in_library");
	touch(variable, 70);
	/* Other memory takes the library's place. */
	dlclose(library);
	touch(map(variable - 2 * PAGE, 72, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1), 72);
	if (fork())
		return wait(NULL) < 0;
	touch(in_child, 40);
	_exit(0);
}
#endif
