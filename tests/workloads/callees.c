/* A known tree of calls beneath handle(), and the same functions called from elsewhere. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "workload.h"

static volatile int sink;
static jmp_buf escape;

SEPARATE static void leaf(void)
{
	sink++;
}

SEPARATE static void parse(void)
{
	for (int i = 0; i < 3; i++)
		leaf();
	sink++;
}

SEPARATE static void nap(void)
{
	nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
	sink++;
}

/* Ends in a tail call. */
SEPARATE static void forward(void)
{
	sink++;
	parse();
}

SEPARATE static void on_even(void)
{
	leaf();
	sink++;
}

SEPARATE static void on_odd(void)
{
	sink--;
}

SEPARATE __attribute__((cold)) static void complain(void)
{
	sink--;
}

static void (*volatile handlers[])(void) = {on_even, on_odd};

SEPARATE static void handle(int round, const char *text)
{
	parse();
	leaf();
	nap();
	forward();
	void (*volatile handler)(void) = handlers[round % 2];
	handler();
	if (round == 3)
		complain();
	sink += (int)strlen(text);
}

SEPARATE static void bail(int round)
{
	if (round % 2)
		longjmp(escape, 1);
}

SEPARATE static void risky(int round)
{
	if (!setjmp(escape))
		bail(round);
	leaf();
	sink++;
}

SEPARATE static void descend(int depth)
{
	leaf();
	if (depth)
		descend(depth - 1);
	sink++;
}

SEPARATE static void dispatch(void (*handler)(void))
{
	sink++;
	handler();
}

int main(int argc, char **argv)
{
	(void)argc;
	for (int round = 0; round < 10; round++) {
		handle(round, argv[0]);
		parse();
		risky(round);
		descend(4);
		dispatch(on_even);
	}
	printf("%d\n", sink);
	return 0;
}
