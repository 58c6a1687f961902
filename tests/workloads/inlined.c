/* Spends its time in nested inlined calls: in a function, in a clone and in a cold part. */
#include "workload.h"

/* With --gc-sections its debug data stay, at address 0, where they cover the live code. */
INLINE void discarded_inner(void)
{
	__asm__ volatile(".fill 65536");
}

void discarded(void)
{
	discarded_inner();
}

INLINE void innermost(unsigned long rounds)
{
	BURN(rounds); /* innermost */
}

INLINE void middle(unsigned long rounds)
{
	innermost(rounds); /* middle */
}

static __attribute__((noinline)) void cloned(unsigned long rounds)
{
	middle(rounds); /* cloned */
}

SEPARATE __attribute__((cold)) void rarely(void)
{
	__asm__ volatile("");
}

SEPARATE void parted(unsigned long rounds, int is_rare)
{
	if (is_rare) {
		rarely();
		middle(rounds); /* cold */
		rarely();
	}
	middle(rounds + 1); /* hot */
}

INLINE void calls_out(void)
{
	cloned(50000); /* calls_out */
}

int main(int argc, char **argv)
{
	(void)argv;
	/* Rounds of one length could keep in step with the samples, which would miss a part. */
	uint32_t seed = 1;
	FOR_MILLISECONDS(50)
	{
		calls_out(); /* main */
		seed = seed * 1664525 + 1013904223;
		parted(20000 + (seed >> 16), argc);
	}
	return 0;
}
