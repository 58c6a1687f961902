#include "daemon/records/stack_arena.h"

#include <stdlib.h>

enum {
	BLOCK_WORDS = 256 * 1024 / sizeof(uint64_t),
	ADDRESS_BITS = 48
};

struct stack_block {
	struct stack_arena *arena;
	struct stack_block *next;
	size_t used;
	unsigned holders; /* its stacks, and the arena while it is the current one */
	uint64_t words[BLOCK_WORDS];
};

static void release_block(struct stack_block *block)
{
	if (!block || __atomic_sub_fetch(&block->holders, 1, __ATOMIC_ACQ_REL))
		return;
	struct stack_arena *arena = block->arena;
	pthread_mutex_lock(&arena->lock);
	block->next = arena->unused;
	arena->unused = block;
	pthread_mutex_unlock(&arena->lock);
}

static struct stack_block *next_block(struct stack_arena *arena)
{
	pthread_mutex_lock(&arena->lock);
	struct stack_block *block = arena->unused;
	if (block)
		arena->unused = block->next;
	pthread_mutex_unlock(&arena->lock);
	block = block ? block : malloc(sizeof(*block));
	if (block) {
		block->arena = arena;
		block->used = 0;
		block->holders = 1;
	}
	return block;
}

/* The memory is in arena->current, which it holds. */
static void *take_words(struct stack_arena *arena, size_t words)
{
	if (words > BLOCK_WORDS)
		return NULL;
	if (!arena->current || arena->current->used + words > BLOCK_WORDS) {
		release_block(arena->current);
		arena->current = next_block(arena);
	}
	struct stack_block *block = arena->current;
	if (!block)
		return NULL;
	block->used += words;
	__atomic_add_fetch(&block->holders, 1, __ATOMIC_RELAXED);
	return block->words + block->used - words;
}

struct sampled_stack *stack_arena_take(struct stack_arena *arena, uint32_t chain_length,
				       uint32_t memory_size)
{
	struct sampled_stack *stack =
		take_words(arena, (sizeof(*stack) + memory_size + 7) / 8 + chain_length);
	if (stack)
		*stack = (struct sampled_stack){.block = arena->current,
						.chain_length = chain_length,
						.memory_size = memory_size};
	return stack;
}

struct hit_values *stack_arena_take_values(struct stack_arena *arena, uint32_t count)
{
	struct hit_values *values = take_words(arena, sizeof(*values) / 8 + count);
	if (values)
		*values = (struct hit_values){arena->current, count};
	return values;
}

static uint64_t tag_of(int32_t tid)
{
	return (uint64_t)((uint32_t)tid / STACK_TOPS) << ADDRESS_BITS;
}

void sampled_stack_note_top(const struct sampled_stack *stack, int32_t tid, uint64_t top)
{
	__atomic_store_n(&stack->block->arena->tops[(uint32_t)tid % STACK_TOPS], top ^ tag_of(tid),
			 __ATOMIC_RELAXED);
}

static uint64_t find_top(const struct stack_arena *arena, int32_t tid)
{
	uint64_t top = __atomic_load_n(&arena->tops[(uint32_t)tid % STACK_TOPS], __ATOMIC_RELAXED) ^
		       tag_of(tid);
	return top >> ADDRESS_BITS ? 0 : top;
}

uint64_t sampled_stack_top(const struct sampled_stack *stack, int32_t tid)
{
	return find_top(stack->block->arena, tid);
}

size_t stack_arena_useful_size(const struct stack_arena *arena, int32_t tid, uint64_t sp,
			       size_t size)
{
	uint64_t top = find_top(arena, tid);
	return top > sp && top - sp < size ? (size_t)(top - sp) : size;
}

void sampled_stack_release(struct sampled_stack *stack)
{
	if (stack)
		release_block(stack->block);
}

void hit_values_release(struct hit_values *values)
{
	if (values)
		release_block(values->block);
}

void stack_arena_deinit(struct stack_arena *arena)
{
	release_block(arena->current);
	arena->current = NULL;
	while (arena->unused) {
		struct stack_block *block = arena->unused;
		arena->unused = block->next;
		free(block);
	}
}
