/*
 * usage: slot_mixes ROUNDS ITERATIONS
 *
 * Calls `retires` and `stalls` in turn, each for about ITERATIONS of a loop. Each first tells the
 * model PMU which proportions its slots have. `glimpse` is too short to get many samples.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>

#ifdef __clang__
#define SEPARATE __attribute__((noinline, aligned(64)))
#else
#define SEPARATE __attribute__((noipa, aligned(64)))
#endif

/* The system call is inline, so that all of the work is in the caller. */
static inline __attribute__((always_inline)) void spin(long fd, const char *mix, uint64_t count)
{
	long result = SYS_write;
	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(fd), "S"(mix), "d"(1L)
			 : "rcx", "r11", "memory");
	if (result != 1)
		exit(1);
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(count) : : "cc");
}

SEPARATE void retires(int fd, uint64_t count)
{
	spin(fd, "1", count);
}

SEPARATE void stalls(int fd, uint64_t count)
{
	spin(fd, "2", count);
}

SEPARATE void glimpse(int fd)
{
	spin(fd, "0", 2000000);
}

int main(int argc, char **argv)
{
	int fd = open("/sys/module/model_pmu/parameters/slot_mix", O_WRONLY);
	uint64_t length = argc > 2 ? strtoull(argv[2], NULL, 0) : 1;
	uint32_t seed = 1;

	for (long rounds = argc > 1 ? atol(argv[1]) : 0; rounds > 0; rounds--) {
		seed = seed * 1664525 + 1013904223;
		uint64_t count = length - length / 4 + (seed >> 8) % (length / 2 + 1);
		retires(fd, count);
		stalls(fd, count);
	}
	glimpse(fd);
	return 0;
}
