/*
 * Waits whose truth is known. Each mode prints what it measured, in nanoseconds.
 *   mutex   `victim` waits 20 times for a lock that `holder` keeps for 20 ms; prints the total
 *   long    the same, once, for 2.2 s
 *   spin    two threads spin on one CPU; prints their wall time less their CPU time
 *   vfork   `spawn` is uninterruptible while its child sleeps 200 ms; prints how long
 *   read    `listen_to` reads its standard input to the end
 *   exits   `reap` and `reap_by_id` wait for a child named `brief`, and `join` for a thread
 *   decoy   `reap` waits for one child, another exits, and a timer's signal ends the wait
 *   stop    `spinner` is stopped for 300 ms by its parent
 *   chatter two threads nap for 100 us at a time while a third is in `listen_to`
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "workload.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, taken;
static int rounds = 20, hold_microseconds = 20000;
static int64_t measured;
static _Atomic int is_locking;
/* Shared with a child that is to be stopped. It spins for as long as this is set. */
static _Atomic int *keeps_spinning;

INLINE int64_t now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Of the process's first thread. On a busy machine it can take long to begin its wait. */
static int has_state(pid_t process, char letter)
{
	char path[32], text[128] = "";
	snprintf(path, sizeof(path), "/proc/%d/stat", process);
	int file = open(path, O_RDONLY);
	CHECK(file >= 0 && read(file, text, sizeof(text) - 1) > 0 && !close(file));
	return strrchr(text, ')')[2] == letter;
}

SEPARATE static void *hold(void *unused)
{
	prctl(PR_SET_NAME, "holder");
	for (int i = 0; i < rounds; i++) {
		pthread_mutex_lock(&lock);
		sem_post(&held);
		while (!is_locking || !has_state(getpid(), 'S'))
			usleep(500);
		is_locking = 0;
		usleep((useconds_t)hold_microseconds);
		pthread_mutex_unlock(&lock);
		sem_wait(&taken);
	}
	return unused;
}

SEPARATE static void victim(void)
{
	for (int i = 0; i < rounds; i++) {
		sem_wait(&held);
		is_locking = 1;
		int64_t start = now(CLOCK_MONOTONIC);
		pthread_mutex_lock(&lock);
		measured += now(CLOCK_MONOTONIC) - start;
		pthread_mutex_unlock(&lock);
		sem_post(&taken);
	}
}

SEPARATE static void *spinner(void *unused)
{
	int64_t start = now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID);
	if (keeps_spinning)
		*keeps_spinning = 1;
	do {
		SPIN(200);
	} while (keeps_spinning && *keeps_spinning);
	__atomic_add_fetch(&measured, now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID) - start,
			   __ATOMIC_RELAXED);
	return unused;
}

INLINE void outwait_parent(void)
{
	while (!has_state(getppid(), 'D'))
		usleep(500);
	usleep(200000);
}

SEPARATE static void spawn(void)
{
	int64_t start = now(CLOCK_MONOTONIC);
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): its wait is the point */
	if (!vfork()) {
		outwait_parent(); /* NOLINT(clang-analyzer-unix.Vfork) */
		_exit(0);
	}
	measured = now(CLOCK_MONOTONIC) - start;
}

SEPARATE static void listen_to(int fd)
{
	char byte;
	while (read(fd, &byte, 1) == 1)
		measured++;
}

static void *live_briefly(void *unused)
{
	prctl(PR_SET_NAME, "brief");
	usleep(200000);
	return unused;
}

static pid_t start_child(void *(*body)(void *))
{
	pid_t child = fork();
	CHECK(child >= 0);
	if (!child) {
		alarm(LONGEST_LIFE_SECONDS);
		body(NULL);
		_exit(0);
	}
	return child;
}

SEPARATE static void reap(pid_t child)
{
	measured += waitpid(child, NULL, 0) > 0;
}

SEPARATE static void reap_by_id(pid_t child)
{
	siginfo_t info;
	measured += !waitid(P_PID, (id_t)child, &info, WEXITED);
}

SEPARATE static void join(pthread_t thread)
{
	measured += !pthread_join(thread, NULL);
}

static void wait_for_exits(void)
{
	reap(start_child(live_briefly));
	start_child(live_briefly);
	reap(-1);
	reap_by_id(start_child(live_briefly));
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, live_briefly, NULL));
	join(thread);
}

static void *linger(void *unused)
{
	pause();
	return unused;
}

static void ignore(int number)
{
	(void)number;
}

static void wait_past_decoy(void)
{
	pid_t child = start_child(linger);
	start_child(live_briefly);
	CHECK(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL));
	ualarm(500000, 500000);
	reap(child);
	kill(child, SIGKILL);
}

static void stop_spinner(void)
{
	keeps_spinning = mmap(NULL, sizeof(*keeps_spinning), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(keeps_spinning != MAP_FAILED);
	pid_t child = start_child(spinner);
	while (!*keeps_spinning)
		usleep(10000);
	kill(child, SIGSTOP);
	waitpid(child, NULL, WUNTRACED);
	usleep(300000);
	*keeps_spinning = 0;
	kill(child, SIGCONT);
	waitpid(child, NULL, 0);
}

static void *chatter(void *unused)
{
	while (!usleep(100))
		continue;
	return unused;
}

static void keep_to_this_cpu(void)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	alarm(LONGEST_LIFE_SECONDS);
	pthread_t other;
	if (!strcmp(argv[1], "long")) {
		rounds = 1;
		hold_microseconds = 2200000;
	}
	if (!strcmp(argv[1], "vfork")) {
		spawn();
	} else if (!strcmp(argv[1], "read")) {
		listen_to(STDIN_FILENO);
	} else if (!strcmp(argv[1], "exits")) {
		wait_for_exits();
	} else if (!strcmp(argv[1], "decoy")) {
		wait_past_decoy();
	} else if (!strcmp(argv[1], "stop")) {
		stop_spinner();
	} else if (!strcmp(argv[1], "chatter")) {
		for (int i = 0; i < 2; i++)
			CHECK(!pthread_create(&other, NULL, chatter, NULL));
		listen_to(STDIN_FILENO);
	} else if (!strcmp(argv[1], "spin")) {
		keep_to_this_cpu();
		CHECK(!pthread_create(&other, NULL, spinner, NULL));
		spinner(NULL);
		pthread_join(other, NULL);
	} else {
		CHECK(!sem_init(&held, 0, 0) && !sem_init(&taken, 0, 0));
		CHECK(!pthread_create(&other, NULL, hold, NULL));
		victim();
		pthread_join(other, NULL);
	}
	printf("%lld\n", (long long)measured);
	return 0;
}
