/* Known calls for the tests that combine optime's options. */
#include <unistd.h>

#define PROBED __attribute__((noinline))

static volatile long sum;

PROBED void leaf(long n)
{
	sum += n;
}

PROBED void mid(long n)
{
	leaf(n);
	leaf(n + 1);
}

PROBED void job(int kind)
{
	mid(kind);
}

PROBED int rec(int n)
{
	if (n)
		rec(n - 1);
	else
		usleep(2000);
	return n;
}

PROBED int id(int n)
{
	return n;
}

int main(void)
{
	for (int i = 0; i < 20; i++)
		job(i % 10);
	for (int i = 0; i < 3; i++)
		rec(2);
	for (int i = 0; i < 10100; i++)
		id(i);
	return 0;
}
