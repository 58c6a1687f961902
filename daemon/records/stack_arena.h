/*
 * What the kernel took of a sample's stack, from the ring until it has been unwound. The memory
 * comes in blocks that are used again, as fresh pages would cost more than the unwinding does.
 */
#ifndef OPLITE_DAEMON_RECORDS_STACK_ARENA_H
#define OPLITE_DAEMON_RECORDS_STACK_ARENA_H

#include <pthread.h>

#include "lib/symbols/elf/unwind_rule.h"

struct sampled_stack {
	struct stack_block *block;
	const struct unwind_arch *arch; /* NULL if there are no user registers */
	uint64_t registers[UNWIND_REGISTERS], known_registers; /* a bit for each */
	uint32_t chain_length, memory_size;
	/* The kernel's call chain, with its PERF_CONTEXT markers; then the memory from the stack
	 * pointer up. */
	uint64_t chain[];
};

static inline const unsigned char *sampled_stack_memory(const struct sampled_stack *stack)
{
	return (const unsigned char *)(stack->chain + stack->chain_length);
}

/* A probe hit's result and arguments, or its counters. They share the stacks' blocks. */
struct hit_values {
	struct stack_block *block;
	uint32_t count;
	uint64_t items[];
};

enum {
	STACK_TOPS = 1024
};

struct stack_arena {
	pthread_mutex_t lock;
	struct stack_block *current, *unused;
	/* By tid: where a thread's stack was last seen to end, with a tag in its high bits. */
	uint64_t tops[STACK_TOPS];
};

#define STACK_ARENA_EMPTY ((struct stack_arena){.lock = PTHREAD_MUTEX_INITIALIZER})

/* From one thread only. The two sizes are what one perf record can hold. NULL if out of memory. */
struct sampled_stack *stack_arena_take(struct stack_arena *arena, uint32_t chain_length,
				       uint32_t memory_size);
struct hit_values *stack_arena_take_values(struct stack_arena *arena, uint32_t count);
/*
 * The kernel's copy of a thread's stack runs on into whatever is mapped above it. Once the unwinder
 * has noted the SP of the thread's first frame, only the bytes up to there need be moved. After an
 * exec or a reuse of the tid the top is elsewhere, so it is believed only while the word below it
 * stays the same. A top of 0 forgets it. From any thread.
 */
void sampled_stack_note_top(const struct sampled_stack *stack, int32_t tid, uint64_t top);
uint64_t sampled_stack_top(const struct sampled_stack *stack, int32_t tid);
size_t stack_arena_useful_size(const struct stack_arena *arena, int32_t tid, uint64_t sp,
			       const unsigned char *memory, size_t size);
/* From any thread. They accept NULL. */
void sampled_stack_release(struct sampled_stack *stack);
void hit_values_release(struct hit_values *values);
/* After every stack has been released. */
void stack_arena_deinit(struct stack_arena *arena);

#endif
