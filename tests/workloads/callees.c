/* A known tree of calls beneath handle(), and the same functions called from elsewhere. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noipa))

static volatile int sink;
static jmp_buf escape;

KEEP static void leaf(void)
{
	sink++;
}

KEEP static void parse(void)
{
	for (int i = 0; i < 3; i++)
		leaf();
	sink++;
}

KEEP static void nap(void)
{
	nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
	sink++;
}

/* Ends in a tail call. */
KEEP static void forward(void)
{
	sink++;
	parse();
}

KEEP static void on_even(void)
{
	leaf();
	sink++;
}

KEEP static void on_odd(void)
{
	sink--;
}

KEEP __attribute__((cold)) static void complain(void)
{
	sink--;
}

static void (*volatile handlers[])(void) = {on_even, on_odd};

KEEP static void handle(int round, const char *text)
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

KEEP static void bail(int round)
{
	if (round % 2)
		longjmp(escape, 1);
}

KEEP static void risky(int round)
{
	if (!setjmp(escape))
		bail(round);
	leaf();
	sink++;
}

KEEP static void descend(int depth)
{
	leaf();
	if (depth)
		descend(depth - 1);
	sink++;
}

KEEP static void dispatch(void (*handler)(void))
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
