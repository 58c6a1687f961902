/*
 * Works for 200 ms, stalls for 40, works for 200, sleeps for 100 and works for 60, by the wall
 * clock, and for 10 ms of CPU time at least, so that a busy machine leaves no phase unsampled.
 * Prints when each phase ended, in microseconds since the first began.
 * With an argument, it alternates two steps of 3 ms of CPU time, and stalls once among them.
 * With two, it also sleeps ten times, for longer than the stall.
 */
#include "workload.h"

static int64_t microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define WORK(milliseconds)                                                                         \
	for (int64_t end = microseconds() + (milliseconds)*1000,                                   \
		     least = cpu_microseconds() + 10000;                                           \
	     microseconds() < end || cpu_microseconds() < least;)                                  \
	BURN(20000)

SEPARATE static int64_t serve(int64_t milliseconds)
{
	WORK(milliseconds);
	return microseconds();
}

SEPARATE static int64_t rehash(void)
{
	WORK(40);
	return microseconds();
}

SEPARATE static int64_t await_reply(void)
{
	usleep(100000);
	return microseconds();
}

SEPARATE static void parse(void)
{
	SPIN(3);
}

SEPARATE static void render(void)
{
	SPIN(3);
}

SEPARATE static void stall(void)
{
	SPIN(100);
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; argc > 1; i++) {
		if (i == 100)
			return 0;
		parse();
		render();
		if (i == 60)
			stall();
		if (argc > 2 && i % 10 == 5)
			usleep(250000);
	}
	int64_t start = microseconds(), ends[5];
	ends[0] = serve(200);
	ends[1] = rehash();
	ends[2] = serve(200);
	ends[3] = await_reply();
	ends[4] = serve(60);
	for (int i = 0; i < 5; i++)
		printf("%lld\n", (long long)(ends[i] - start));
	return 0;
}
