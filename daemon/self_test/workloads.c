#include "daemon/self_test/workloads.h"

#include <link.h>

enum {
	LEAST_ITERATIONS = 20000,
	ACCESSES_PER_STEP = 4000
};

/* The linker marks both ends of a section whose name is an identifier. */
#define IN_OWN_SECTION(name)                                                                       \
	extern const char name##_start[] __asm__("__start_oplite_" #name);                         \
	extern const char name##_end[] __asm__("__stop_oplite_" #name);                            \
	__attribute__((noinline, aligned(64), section("oplite_" #name)))

static inline __attribute__((always_inline)) void count_down(uint64_t iterations)
{
	unsigned long left = iterations;
#if defined(__x86_64__) || defined(__i386__)
	__asm__ volatile(".p2align 4; 1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#elif defined(__aarch64__) || defined(__arm__)
	__asm__ volatile(".p2align 4; 1: subs %0, %0, #1; bne 1b" : "+r"(left) : : "cc");
#else
	while (--left)
		__asm__ volatile("");
#endif
}

void workload_count_down(uint64_t iterations)
{
	count_down(iterations);
}

IN_OWN_SECTION(three) static void spin_three(uint64_t iterations)
{
	count_down(3 * iterations);
}

IN_OWN_SECTION(one) static void spin_one(uint64_t iterations)
{
	count_down(iterations);
}

/* The empty statement after each call prevents a tail call. */
IN_OWN_SECTION(caller_of_three) static void call_three(uint64_t iterations)
{
	spin_three(iterations);
	__asm__ volatile("");
}

IN_OWN_SECTION(caller_of_one) static void call_one(uint64_t iterations)
{
	spin_one(iterations);
	__asm__ volatile("");
}

/* The multiplier and increment are those of Numerical Recipes. */
static inline __attribute__((always_inline)) uint32_t next_random(uint32_t *seed)
{
	*seed = (uint32_t)(*seed * UINT64_C(1664525) + 1013904223);
	return *seed >> 6;
}

void workload_three_to_one(uint32_t *seed)
{
	uint64_t iterations = LEAST_ITERATIONS + next_random(seed) % LEAST_ITERATIONS;
	call_three(iterations);
	call_one(iterations);
}

IN_OWN_SECTION(memory) void workload_miss_caches(uint32_t *seed, char *memory)
{
	for (int i = 0; i < ACCESSES_PER_STEP; i++)
		memory[next_random(seed) % WORKLOAD_MEMORY_BYTES]++;
}

/* Turns an offset into an address. The first object is the executable. */
static int find_address(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size;
	uint64_t *place = context, offset = *place;
	*place = 0;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    offset - segment->p_offset < segment->p_filesz)
			*place = object->dlpi_addr + segment->p_vaddr + offset - segment->p_offset;
	}
	return 1;
}

enum workload_part workload_part_at(uint64_t offset)
{
	static const char *const bounds[PART_OTHER][2] = {
		[PART_THREE] = {three_start, three_end},
		[PART_ONE] = {one_start, one_end},
		[PART_CALLER_OF_THREE] = {caller_of_three_start, caller_of_three_end},
		[PART_CALLER_OF_ONE] = {caller_of_one_start, caller_of_one_end},
		[PART_MEMORY] = {memory_start, memory_end},
	};
	uint64_t address = offset;
	dl_iterate_phdr(find_address, &address);
	enum workload_part part = 0;
	while (part < PART_OTHER &&
	       (address < (uintptr_t)bounds[part][0] || address >= (uintptr_t)bounds[part][1]))
		part++;
	return part;
}
