#include "daemon/records/stack_arena.h"

#include <stdlib.h>
#include <string.h>

enum {
	BLOCK_WORDS = 256 * 1024 / sizeof(uint64_t),
	ADDRESS_BITS = 48
};
#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)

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

/* Of the thread, and of the last word below its top, in a copy that is cut there. */
static uint64_t tag_of(int32_t tid, const unsigned char *end)
{
	uint64_t word;
	memcpy(&word, end - sizeof(word), sizeof(word));
	return (uint32_t)tid / STACK_TOPS ^ word * 0x9e3779b97f4a7c15 >> ADDRESS_BITS;
}

void sampled_stack_note_top(const struct sampled_stack *stack, int32_t tid, uint64_t top)
{
	uint64_t size = top - stack->registers[UNWIND_SP], tagged = 0;
	if (size >= sizeof(uint64_t) && size <= stack->memory_size && top <= ADDRESS_MASK)
		tagged = top | tag_of(tid, sampled_stack_memory(stack) + size) << ADDRESS_BITS;
	uint64_t *known = &stack->block->arena->tops[(uint32_t)tid % STACK_TOPS];
	/* A store would take the cache line from the thread that drains. */
	if (__atomic_load_n(known, __ATOMIC_RELAXED) != tagged)
		__atomic_store_n(known, tagged, __ATOMIC_RELAXED);
}

static uint64_t find_tagged_top(const struct stack_arena *arena, int32_t tid)
{
	return __atomic_load_n(&arena->tops[(uint32_t)tid % STACK_TOPS], __ATOMIC_RELAXED);
}

uint64_t sampled_stack_top(const struct sampled_stack *stack, int32_t tid)
{
	return find_tagged_top(stack->block->arena, tid) & ADDRESS_MASK;
}

size_t stack_arena_useful_size(const struct stack_arena *arena, int32_t tid, uint64_t sp,
			       const unsigned char *memory, size_t size)
{
	uint64_t tagged = find_tagged_top(arena, tid), useful = (tagged & ADDRESS_MASK) - sp;
	return useful >= sizeof(uint64_t) && useful < size &&
			       tagged >> ADDRESS_BITS == tag_of(tid, memory + useful)
		       ? (size_t)useful
		       : size;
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
