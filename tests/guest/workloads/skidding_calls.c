/*
 * usage: skidding_calls N
 *
 * Makes N rounds of calls to functions that are shorter than a precise event's skid. Their frames
 * differ in size, and some are called through a pointer. The true stacks are main, then outer_X,
 * then middle_X, then leaf_X, with one X.
 */
#include <stdlib.h>

#define SEPARATE __attribute__((noinline, used))
#define WORK() __asm__ volatile(".rept 16; nop; .endr" : : : "memory")
#define USE_STACK(words)                                                                           \
	long room[words];                                                                          \
	__asm__ volatile("" : : "r"(room) : "memory")

#define CALL_PATH(name, words)                                                                     \
	SEPARATE void leaf_##name(void)                                                            \
	{                                                                                          \
		USE_STACK(words);                                                                  \
		WORK();                                                                            \
		WORK();                                                                            \
	}                                                                                          \
	SEPARATE void middle_##name(void)                                                          \
	{                                                                                          \
		USE_STACK(2 * (words));                                                            \
		WORK();                                                                            \
		leaf_##name();                                                                     \
		WORK();                                                                            \
	}                                                                                          \
	SEPARATE void outer_##name(void)                                                           \
	{                                                                                          \
		WORK();                                                                            \
		void (*volatile call)(void) = middle_##name;                                       \
		call();                                                                            \
		WORK();                                                                            \
	}

CALL_PATH(a, 1)
CALL_PATH(b, 5)

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 0) : 0; left > 0; left--) {
		outer_a();
		outer_b();
	}
	return 0;
}
