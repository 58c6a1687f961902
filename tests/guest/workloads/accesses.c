/*
 * usage: accesses levels|sharing ROUNDS
 *
 * Loads and stores in the form that the model PMU knows, where a word's value chooses the level
 * that it is loaded from. `levels` loads from L1, L2 and RAM as 3:2:1, and stores to `stored`.
 * `sharing` has two threads, and then two processes, on CPUs 0 and 1.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../workloads/workload.h"

#define ALONE __attribute__((aligned(64)))

ALONE uint64_t from_l1[8], from_l2[8] ALONE = {2}, from_ram[8] ALONE = {4}, stored[8] ALONE;
ALONE uint64_t side_by_side[8], same_word[8] ALONE, padded[2][8] ALONE, each_its_own[8] ALONE;

static long rounds;

SEPARATE static void load(const uint64_t *word, long times)
{
	__asm__ volatile(".p2align 4; 1: mov (%1), %%rax; dec %0; jnz 1b; .p2align 4"
			 : "+c"(times)
			 : "D"(word)
			 : "rax", "cc", "memory");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes to it */
SEPARATE static void update(uint64_t *word, long times)
{
	__asm__ volatile(
		".p2align 4; 1: mov (%1), %%rax; mov %%rax, (%1); dec %0; jnz 1b; .p2align 4"
		: "+c"(times)
		: "D"(word)
		: "rax", "cc", "memory");
}

static long some_times(unsigned *seed)
{
	return 10000 + rand_r(seed) % 10000;
}

static void move_to(int cpu)
{
	cpu_set_t only;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		exit(1);
}

static void share_as_thread(int cpu)
{
	unsigned seed = 1;
	move_to(cpu);
	for (long i = 0; i < rounds; i++) {
		update(&side_by_side[cpu], 4 * some_times(&seed));
		update(same_word, some_times(&seed));
		update(padded[cpu], 2 * some_times(&seed));
	}
}

static void *second_thread(void *unused)
{
	share_as_thread(1);
	return unused;
}

static int share(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, second_thread, NULL))
		return 1;
	share_as_thread(0);
	pthread_join(thread, NULL);
	uint64_t *common =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();
	if (common == MAP_FAILED || child < 0)
		return 1;
	int cpu = !child;
	unsigned seed = 1;
	move_to(cpu);
	for (long i = 0; i < rounds; i++) {
		update(&common[cpu], some_times(&seed));
		update(&each_its_own[cpu], some_times(&seed));
	}
	return child && wait(NULL) < 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	rounds = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "sharing"))
		return share();
	unsigned seed = 1;
	for (long i = 0; i < rounds; i++) {
		load(from_l1, 3 * some_times(&seed));
		load(from_l2, 2 * some_times(&seed));
		load(from_ram, some_times(&seed));
		update(stored, some_times(&seed));
	}
	return 0;
}
