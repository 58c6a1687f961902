/*
 * usage: fixed_work ROUNDS STEPS_0 STEPS_1 STEPS_2 STEPS_3 STEPS_4
 *
 * Each round calls work_0 to work_4, which do that many steps each. The work is fixed and not the
 * time, so a call is as slow as the machine is.
 */
#include <stdlib.h>

#define WORK(number)                                                                               \
	__attribute__((noinline)) void work_##number(long steps)                                   \
	{                                                                                          \
		for (unsigned long value = (number); steps-- > 0;) {                               \
			value = value * value + (number);                                          \
			__asm__ volatile("" : "+r"(value));                                        \
		}                                                                                  \
	}
WORK(0)
WORK(1)
WORK(2)
WORK(3)
WORK(4)

int main(int argc, char **argv)
{
	void (*volatile const works[])(long) = {work_0, work_1, work_2, work_3, work_4};
	if (argc != 7)
		return 2;
	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		for (int i = 0; i < 5; i++)
			works[i](strtol(argv[2 + i], NULL, 10));
	}
	return 0;
}
