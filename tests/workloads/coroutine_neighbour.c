/*
 * Spins in a coroutine whose stack has untouched pages and ends at a shared mapping. It prints how
 * many of that mapping's pages are resident; it touches none itself.
 */
#include <sys/mman.h>
#include <ucontext.h>

#include "workload.h"

enum {
	SIZE = 64 << 10,
	PAGE = 4096
};

SEPARATE static void spin(volatile char *bytes)
{
	bytes[0] = 1;
	SPIN(200);
}

SEPARATE static void with_hole(void)
{
	volatile char bytes[4 * PAGE];
	spin(bytes);
	bytes[1] = 1;
}

int main(void)
{
	char *stack = mmap(NULL, 2 * (size_t)SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(stack != MAP_FAILED);
	CHECK(mmap(stack + SIZE, SIZE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
	      MAP_FAILED);
	static ucontext_t coroutine, caller;
	CHECK(!getcontext(&coroutine));
	coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
	coroutine.uc_link = &caller;
	makecontext(&coroutine, with_hole, 0);
	CHECK(!swapcontext(&caller, &coroutine));
	unsigned char pages[SIZE / PAGE] = {0};
	CHECK(!mincore(stack + SIZE, SIZE, pages));
	int resident = 0;
	for (size_t i = 0; i < sizeof(pages); i++)
		resident += pages[i] & 1;
	printf("%d\n", resident);
	return 0;
}
