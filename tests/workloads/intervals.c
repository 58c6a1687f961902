/* Jobs that begin and finish at known times, for optime --between. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "workload.h"

SEPARATE void begin_job(int id, double weight)
{
	__asm__ volatile("" : : "r"(id), "g"(weight));
}

SEPARATE void finish_job(const char *status, long job)
{
	__asm__ volatile("" : : "r"(status), "r"(job));
}

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

enum {
	JOBS = 3
};

static int64_t before_begin[JOBS], after_begin[JOBS];

/* Each is "ID SHORTEST LONGEST": the bounds of its true time. The ids are -1, 0 and 1. */
static void *finish_all(void *unused)
{
	static const int order[JOBS] = {1, 2, 0};
	for (int i = 0; i < JOBS; i++) {
		int job = order[i];
		usleep(20000);
		int64_t before = now();
		finish_job("done", job - 1);
		int64_t after = now();
		printf("%d %lld %lld\n", job - 1, (long long)(before - after_begin[job]),
		       (long long)(after - before_begin[job]));
	}
	return unused;
}

static void *begin_all(void *unused)
{
	for (int job = 0; job < JOBS; job++) {
		before_begin[job] = now();
		begin_job(job - 1, 1);
		after_begin[job] = now();
		usleep(5000);
	}
	return unused;
}

static void in_thread(void *(*run)(void *))
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, run, NULL) && !pthread_join(thread, NULL));
}

/* 1 pair, 2 repeated starts, 3 starts with no end, and 4 ends with no start. */
static void unpaired(void)
{
	for (int i = 0; i < 3; i++) {
		begin_job(1, 1);
		begin_job(10 + i, 1);
	}
	for (int i = 0; i < 5; i++)
		finish_job("done", 1);
}

/* Both processes have a job 1 at once, and the child finishes the parent's job 2. */
static void relatives(void)
{
	begin_job(1, 1);
	begin_job(2, 1);
	if (!fork()) {
		begin_job(1, 1);
		finish_job("done", 1);
		finish_job("done", 2);
		usleep(200000);
		_exit(0);
	}
	CHECK(wait(NULL) > 0);
	finish_job("done", 1);
}

/* Each descriptor is open from dup2 to close, for at least 10 ms times its place from the end. */
static void descriptors(void)
{
	for (int fd = 100; fd < 103; fd++) {
		CHECK(dup2(1, fd) == fd);
		usleep(10000);
	}
	for (int fd = 102; fd >= 100; fd--)
		close(fd);
}

int main(int argc, char **argv)
{
	alarm(LONGEST_LIFE_SECONDS);
	CHECK(argc > 1);
	int count = argc > 2 ? atoi(argv[2]) : 0;
	if (!strcmp(argv[1], "overlap")) {
		in_thread(begin_all);
		sleep((unsigned)count);
		in_thread(finish_all);
	} else if (!strcmp(argv[1], "unpaired")) {
		unpaired();
	} else if (!strcmp(argv[1], "relatives")) {
		relatives();
	} else if (!strcmp(argv[1], "descriptors")) {
		descriptors();
	} else if (!strcmp(argv[1], "leak")) {
		/* The pauses let a busy recorder keep up. */
		for (int i = 0; i < count; i++) {
			lseek(-1, i, SEEK_SET);
			if (i % 5000 == 0)
				usleep(20000);
		}
		CHECK(ftruncate(-1, 0) && ftruncate(-1, count - 1));
	} else if (!strcmp(argv[1], "flood")) {
		/* The recorder is stopped while the first job ends and the last begins. */
		begin_job(0, 1);
		CHECK(!kill(getppid(), SIGSTOP));
		for (int i = 0; i < count; i++)
			finish_job("stray", 1);
		finish_job("done", 0);
		begin_job(0, 1);
		CHECK(!kill(getppid(), SIGCONT));
		sleep(1);
		finish_job("done", 0);
	}
	return 0;
}
