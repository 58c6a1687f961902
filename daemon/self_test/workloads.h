/* Code whose instructions, proportions and callers are known. */
#ifndef OPLITE_DAEMON_SELF_TEST_WORKLOADS_H
#define OPLITE_DAEMON_SELF_TEST_WORKLOADS_H

#include <stdint.h>

enum workload_part {
	PART_THREE,
	PART_ONE,
	PART_CALLER_OF_THREE,
	PART_CALLER_OF_ONE,
	PART_MEMORY,
	PART_OTHER,
	WORKLOAD_PARTS
};

enum {
	LOOP_INSTRUCTIONS = 2,
	/* Larger than the caches that a core's own counters see. */
	WORKLOAD_MEMORY_BYTES = 64 << 20
};

/* Runs LOOP_INSTRUCTIONS instructions so many times. */
void workload_count_down(uint64_t iterations);
/* Each of these is one short step. `seed` varies its length, to avoid aliasing with the period. */
void workload_three_to_one(uint32_t *seed);
void workload_miss_caches(uint32_t *seed, char *memory);
/* What is at this offset in our own executable, which may be stripped. */
enum workload_part workload_part_at(uint64_t offset);

#endif
