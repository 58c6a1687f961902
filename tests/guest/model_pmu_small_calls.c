/*
 * usage: model_pmu_small_calls N
 *
 * Makes N rounds of calls to functions of a few dozen instructions, so that skid often crosses a
 * call or a return. The true stacks are main, main > caller_X and main > caller_X > leaf_X.
 */
#include <stdlib.h>

#ifdef __clang__
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa, optimize("no-omit-frame-pointer")))
#endif
#define WORK() __asm__ volatile(".rept 24; nop; .endr" : : : "memory")

/* With a variable on the stack, even a leaf sets up its frame pointer. */
#define CALL_PATH(name)                                                                            \
	SEPARATE void leaf_##name(void)                                                            \
	{                                                                                          \
		volatile int local = 0;                                                            \
		WORK();                                                                            \
		(void)local;                                                                       \
	}                                                                                          \
	SEPARATE void caller_##name(void)                                                          \
	{                                                                                          \
		WORK();                                                                            \
		leaf_##name();                                                                     \
		WORK();                                                                            \
	}

CALL_PATH(a)
CALL_PATH(b)

SEPARATE int main(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 0) : 0; left > 0; left--) {
		caller_a();
		caller_b();
	}
	return 0;
}
