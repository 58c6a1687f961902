/*
 * spawner batch THREADS: works for 200 ms, and then starts that many threads, which wait for each
 * other and then work for 0.5 ms each.
 * spawner accept THREADS: works for 0.5 ms before each thread, and waits for its 8 ms.
 * It prints the microseconds that the main thread and the others really worked.
 */
#include <pthread.h>

#include "workload.h"

static pthread_barrier_t barrier;
static int64_t thread_microseconds;
static _Atomic int64_t spent[2];

INLINE void work(int who, int64_t microseconds)
{
	int64_t began = cpu_microseconds(), now;
	do {
		BURN(30000);
	} while ((now = cpu_microseconds()) < began + microseconds);
	spent[who] += now - began;
}

SEPARATE static void prepare(int64_t microseconds)
{
	work(0, microseconds);
}

SEPARATE static void *serve(void *unused)
{
	pthread_barrier_wait(&barrier);
	work(1, thread_microseconds);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	alarm(LONGEST_LIFE_SECONDS);
	int is_batch = argv[1][0] == 'b', count = atoi(argv[2]), together = is_batch ? count : 1;
	pthread_t threads[together];
	thread_microseconds = is_batch ? 500 : 8000;
	CHECK(!pthread_barrier_init(&barrier, NULL, (unsigned)together));
	for (; count > 0; count -= together) {
		prepare(is_batch ? 200000 : 500);
		for (int i = 0; i < together; i++)
			CHECK(!pthread_create(&threads[i], NULL, serve, NULL));
		for (int i = 0; i < together; i++)
			CHECK(!pthread_join(threads[i], NULL));
	}
	printf("%lld %lld\n", (long long)spent[0], (long long)spent[1]);
	return 0;
}
