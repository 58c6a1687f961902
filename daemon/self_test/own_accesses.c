#include "daemon/self_test/own_accesses.h"

#include "lib/base/text.h"

enum {
	LEAST_ITERATIONS = 10000,
	THREE_OFFSET = 0,
	ONE_OFFSET = 4096
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes to it */
static void load_and_store(char *place, unsigned long iterations)
{
#if defined(__x86_64__)
	__asm__ volatile(
		".p2align 4; 1: mov (%1), %%rax; mov %%rax, (%1); dec %0; jnz 1b; .p2align 4"
		: "+c"(iterations)
		: "D"(place)
		: "rax", "cc", "memory");
#else
	while (iterations--)
		*(volatile char *)place = *(volatile char *)place;
#endif
}

void own_accesses_step(uint32_t *seed, char *memory)
{
	/* Lengths that vary keep the period from falling into step with the loops. */
	unsigned long iterations = LEAST_ITERATIONS + (unsigned)rand_r(seed) % LEAST_ITERATIONS;
	load_and_store(memory + THREE_OFFSET, 3 * iterations);
	load_and_store(memory + ONE_OFFSET, iterations);
}

void own_accesses_add(struct own_accesses *accesses, const struct record *record,
		      const char *memory)
{
	const struct data_access *access = &record->sample.access;
	if (record->type != RECORD_SAMPLE || record->sample.mode != MODE_USER || !access->kind)
		return;
	uint64_t offset = access->address - (uintptr_t)memory;
	bool is_store = data_access_is_store(access);
	uint64_t *counts = offset == THREE_OFFSET ? accesses->at_three
			   : offset == ONE_OFFSET ? accesses->at_one
						  : accesses->elsewhere;
	counts[is_store]++;
	if (is_store || counts == accesses->elsewhere)
		return;
	accesses->with_level += access->level != 0;
	accesses->with_latency += access->latency != 0;
}
