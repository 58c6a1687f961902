/*
 * short_tasks THREADS MICROSECONDS [MILLISECONDS [ROUNDS [DOZERS]]]: runs threads one after
 * another, each dividing that much CPU time among three functions as 44:17:39, and then spins in
 * one more thread; all that ROUNDS times, beside a pool of threads that mostly sleep. It prints the
 * microseconds that each of the three functions and the pool really took.
 */
#include <pthread.h>
#include <sys/prctl.h>

#include "workload.h"

static int64_t thread_microseconds, last_milliseconds, spent[3];
static _Atomic int64_t dozed;

/* It ends at a time since the thread began, so one part's overrun does not add to the next. */
INLINE void run_until(int part, int64_t percent)
{
	int64_t began = cpu_microseconds(), now;
	do {
		BURN(8000);
	} while ((now = cpu_microseconds()) < thread_microseconds * percent / 100);
	spent[part] += now - began;
}

SEPARATE static void parse(void)
{
	run_until(0, 44);
}

SEPARATE static void lookup(void)
{
	run_until(1, 61);
}

SEPARATE static void reply(void)
{
	run_until(2, 100);
}

static void *serve(void *unused)
{
	parse();
	lookup();
	reply();
	return unused;
}

SEPARATE static void *long_lived(void *unused)
{
	SPIN(last_milliseconds);
	return unused;
}

SEPARATE static void *doze(void *unused)
{
	prctl(PR_SET_NAME, "dozer");
	for (int64_t before = 0, now; !usleep(10000); before = now) {
		BURN(16000);
		now = cpu_microseconds();
		dozed += now - before;
	}
	return unused;
}

static void run_thread(void *(*function)(void *))
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, function, NULL));
	CHECK(!pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
	CHECK(argc >= 3);
	alarm(LONGEST_LIFE_SECONDS);
	thread_microseconds = atol(argv[2]);
	last_milliseconds = argc > 3 ? atol(argv[3]) : 0;
	pthread_t dozer;
	for (long left = argc > 5 ? atol(argv[5]) : 0; left > 0; left--)
		CHECK(!pthread_create(&dozer, NULL, doze, NULL));
	for (long rounds = argc > 4 ? atol(argv[4]) : 1; rounds > 0; rounds--) {
		for (long left = atol(argv[1]); left > 0; left--)
			run_thread(serve);
		run_thread(long_lived);
	}
	printf("%lld %lld %lld %lld\n", (long long)spent[0], (long long)spent[1],
	       (long long)spent[2], (long long)dozed);
	return 0;
}
