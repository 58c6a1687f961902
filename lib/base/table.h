/*
 * A hash table of fixed-size entries that begin with their key. The entries lie in one array, in
 * the order of their arrival, so an entry's index can serve as its id while none is removed.
 * Keys are compared as bytes: their size is a multiple of 4 and they have no padding.
 */
#ifndef OPLITE_BASE_TABLE_H
#define OPLITE_BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
	size_t key_size, entry_size;
	char *entries;
	uint32_t count, capacity;
	uint32_t *slots; /* entry index + 1, or 0; there are 2 * capacity */
};

/* For an entry type whose first member is named `key`. */
#define TABLE_OF(type)                                                                             \
	((struct table){.key_size = sizeof(__typeof__(((type *)0)->key)),                          \
			.entry_size = sizeof(type)})

/* For entries that are all key. */
#define SET_OF(type) ((struct table){.key_size = sizeof(type), .entry_size = sizeof(type)})

void table_deinit(struct table *table);
void table_clear(struct table *table);
void *table_find(const struct table *table, const void *key);
/* Finds the entry or adds a zeroed one. Only adding can move the others. NULL if out of memory. */
void *table_upsert(struct table *table, const void *key, bool *added);
/* The last entry takes the removed one's index. */
void table_remove(struct table *table, const void *key);

static inline void *table_at(const struct table *table, size_t index)
{
	return table->entries + index * table->entry_size;
}

static inline uint32_t table_index(const struct table *table, const void *entry)
{
	return (uint32_t)((size_t)((const char *)entry - table->entries) / table->entry_size);
}

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ (hash >> 29);
}

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);

#endif
