/*
 * Calls whose slowest are known. Each pair of arguments is a step:
 *   serve N    N requests. Numbers 3, 13 and 23 wait for 300, 100 and 200 ms. Each request's id and
 *              its time, in nanoseconds as its caller measured it, go to stdout
 *   fan N      one call with N short callees, and a wait of 100 ms in their middle
 *   descend N  a recursion N deep, with a wait of 50 ms at the bottom
 *   escape N   a call that waits for N ms and is left by longjmp
 *   hang N     a call that waits for N ms, and then ends the process
 *   idle N     N ms outside any of these
 */
#include <setjmp.h>
#include <string.h>

#include "workload.h"

static volatile int total;
static jmp_buf way_out;

static long long nanoseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

SEPARATE int parse(int id)
{
	return total += id;
}

SEPARATE int wait_for(int milliseconds)
{
	usleep((useconds_t)milliseconds * 1000);
	return total += milliseconds;
}

SEPARATE int serve(int id)
{
	parse(id);
	if (id == 3 || id == 13 || id == 23)
		wait_for(id == 3 ? 300 : id == 13 ? 100 : 200);
	parse(-id);
	return 2 * id;
}

SEPARATE void serve_all(int count)
{
	for (int id = 0; id < count; id++) {
		long long start = nanoseconds();
		serve(id);
		printf("%d %lld\n", id, nanoseconds() - start);
	}
}

SEPARATE int fan(int count)
{
	for (int i = 0; i < count; i++) {
		parse(i);
		if (i == count / 2)
			wait_for(100);
	}
	return count;
}

SEPARATE int descend(int depth)
{
	total = depth > 1 ? descend(depth - 1) : wait_for(50);
	return depth;
}

SEPARATE int escape(int milliseconds)
{
	wait_for(milliseconds);
	if (milliseconds)
		longjmp(way_out, 1);
	return 0;
}

SEPARATE int hang(int milliseconds)
{
	wait_for(milliseconds);
	if (milliseconds)
		exit(0);
	return 0;
}

SEPARATE void run_step(const char *step, int number)
{
	if (!strcmp(step, "serve"))
		serve_all(number);
	else if (!strcmp(step, "fan"))
		fan(number);
	else if (!strcmp(step, "descend"))
		descend(number);
	else if (!strcmp(step, "hang"))
		hang(number);
	else if (!strcmp(step, "idle"))
		usleep((useconds_t)number * 1000);
	else if (!setjmp(way_out))
		escape(number);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2)
		run_step(argv[i], atoi(argv[i + 1]));
	return 0;
}
