/*
 * usage: storm processes|threads|mappings|stacks COUNT ROUNDS [REST_MS]
 *
 * Each round starts that many short processes, or has that many threads or mappings at once, or
 * takes that many new paths of calls. After each it rests, and prints its parent's private memory
 * in KiB and open descriptors: run it as the recorder's command. Each process, thread, mapping and
 * path takes one page fault in touch_pages.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "pages.h"

enum {
	PAGES = 256
};

static pthread_barrier_t all_started;
static long page_size;
static char *memory;

static void start_processes(long count)
{
	for (pid_t child; count > 0; count--) {
		CHECK(!posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){"storm", NULL},
				   environ));
		CHECK(waitpid(child, NULL, 0) == child);
	}
}

static void *live(void *unused)
{
	cause_faults(1);
	pthread_barrier_wait(&all_started);
	return unused;
}

static void start_threads(long count)
{
	pthread_t threads[count];
	pthread_attr_t small;
	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 18));
	CHECK(!pthread_barrier_init(&all_started, NULL, (unsigned)count));
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], &small, live, NULL));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* All of the file's first page, so that the kernel cannot join them. */
static void make_mappings(long count)
{
	size_t page = (size_t)getpagesize();
	int file = open("/proc/self/exe", O_RDONLY);
	void **places = calloc((size_t)count, sizeof(*places));
	CHECK(file >= 0 && places);
	for (long i = 0; i < count; i++) {
		places[i] = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
		CHECK(places[i] != MAP_FAILED);
		cause_faults(1);
	}
	for (long i = 0; i < count; i++)
		munmap(places[i], page);
	free(places);
	close(file);
}

static SEPARATE void descend(long path, int depth)
{
	if (!depth) {
		if (path % PAGES == 0)
			madvise(memory, PAGES * (size_t)page_size, MADV_DONTNEED);
		touch_pages(memory + path % PAGES * page_size, 1, 1);
	} else if (path >> (depth - 1) & 1) {
		descend(path, depth - 1);
		__asm__ volatile("nop");
	} else {
		descend(path, depth - 1);
	}
	__asm__ volatile("");
}

static void run(const char *kind, long count)
{
	static long paths;
	if (*kind == 'p')
		start_processes(count);
	else if (*kind == 't')
		start_threads(count);
	else if (*kind == 'm')
		make_mappings(count);
	for (; *kind == 's' && count > 0; count--)
		descend(paths++, 24);
}

static void describe_parent(void)
{
	char text[256];
	long kib = 0, descriptors = -2;
	snprintf(text, sizeof(text), "/proc/%d/status", getppid());
	FILE *status = fopen(text, "r");
	snprintf(text, sizeof(text), "/proc/%d/fd", getppid());
	DIR *folder = opendir(text);
	CHECK(status && folder);
	while (fgets(text, sizeof(text), status)) {
		if (!strncmp(text, "RssAnon:", 8))
			kib = atol(text + 8);
	}
	while (readdir(folder))
		descriptors++;
	dprintf(STDOUT_FILENO, "%ld %ld\n", kib, descriptors);
	fclose(status);
	closedir(folder);
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		cause_faults(1);
		return 0;
	}
	page_size = getpagesize();
	memory = mmap(NULL, PAGES * (size_t)page_size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(argc >= 4 && memory != MAP_FAILED);
	for (int round = atoi(argv[3]); round > 0; round--) {
		alarm(5 * LONGEST_LIFE_SECONDS);
		run(argv[1], atol(argv[2]));
		usleep(argc > 4 ? 1000 * (unsigned)atoi(argv[4]) : 300000);
		describe_parent();
	}
	return 0;
}
