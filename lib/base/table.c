#include "lib/base/table.h"

#include <stdlib.h>
#include <string.h>

enum {
	FIRST_CAPACITY = 16,
	MAX_CAPACITY = 1 << 30
};

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
	const unsigned char *bytes = data;
	uint64_t hash = hash_word(seed, size);
	for (; size >= 8; bytes += 8, size -= 8) {
		uint64_t word;
		memcpy(&word, bytes, 8);
		hash = hash_word(hash, word);
	}
	uint64_t rest = 0;
	for (size_t i = 0; i < size; i++)
		rest |= (uint64_t)bytes[i] << (8 * i);
	return hash_word(hash_word(hash, rest), 0);
}

static inline uint32_t slot_mask(const struct table *table)
{
	return table->capacity * 2 - 1;
}

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE uint32_t home_slot(const struct table *table, const void *key, size_t size)
{
	uint64_t hash = 0;
	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = 0;
		memcpy(&word, (const char *)key + at, size - at < 8 ? 4 : 8);
		hash = hash_word(hash, word);
	}
	return (uint32_t)(hash * 0xd6e8feb86659fd93 >> 32) & slot_mask(table);
}

ALWAYS_INLINE uint32_t *probe(const struct table *table, const void *key, size_t size)
{
	for (uint32_t at = home_slot(table, key, size);; at = (at + 1) & slot_mask(table)) {
		uint32_t *slot = &table->slots[at];
		if (!*slot || !memcmp(table_at(table, *slot - 1), key, size))
			return slot;
	}
}

/*
 * The slot that holds the key, or the empty one where it belongs. For the sizes that each sample
 * looks up, the compiler unrolls the hash and the comparison.
 */
static uint32_t *find_slot(const struct table *table, const void *key)
{
	switch (table->key_size) {
	case 4:
		return probe(table, key, 4);
	case 8:
		return probe(table, key, 8);
	case 12:
		return probe(table, key, 12);
	case 16:
		return probe(table, key, 16);
	case 20:
		return probe(table, key, 20);
	case 24:
		return probe(table, key, 24);
	default:
		return probe(table, key, table->key_size);
	}
}

static bool grow(struct table *table)
{
	if (table->capacity >= MAX_CAPACITY)
		return false;
	uint32_t capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY;
	char *entries = reallocarray(table->entries, capacity, table->entry_size);
	if (!entries)
		return false;
	table->entries = entries;
	uint32_t *slots = calloc((size_t)capacity * 2, sizeof(*slots));
	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->capacity = capacity;
	for (uint32_t i = 0; i < table->count; i++) {
		uint32_t at = home_slot(table, table_at(table, i), table->key_size);
		while (slots[at])
			at = (at + 1) & slot_mask(table);
		slots[at] = i + 1;
	}
	return true;
}

void table_deinit(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){.key_size = table->key_size, .entry_size = table->entry_size};
}

void table_clear(struct table *table)
{
	if (table->count)
		memset(table->slots, 0, (size_t)table->capacity * 2 * sizeof(*table->slots));
	table->count = 0;
}

void *table_find(const struct table *table, const void *key)
{
	uint32_t slot = table->count ? *find_slot(table, key) : 0;
	return slot ? table_at(table, slot - 1) : NULL;
}

void *table_upsert(struct table *table, const void *key, bool *added)
{
	uint32_t *slot = table->capacity ? find_slot(table, key) : NULL;
	bool is_new = !slot || !*slot;
	if (added)
		*added = is_new;
	if (!is_new)
		return table_at(table, *slot - 1);
	if (!slot || table->count == table->capacity) {
		if (!grow(table))
			return NULL;
		slot = find_slot(table, key);
	}
	void *entry = table_at(table, table->count);
	memset(entry, 0, table->entry_size);
	memcpy(entry, key, table->key_size);
	*slot = ++table->count;
	return entry;
}

/* Empties a slot and moves later ones back, so that no search stops short of its entry. */
static void vacate(struct table *table, uint32_t hole)
{
	uint32_t mask = slot_mask(table);
	for (uint32_t at = (hole + 1) & mask; table->slots[at]; at = (at + 1) & mask) {
		uint32_t home =
			home_slot(table, table_at(table, table->slots[at] - 1), table->key_size);
		if (((at - home) & mask) >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole] = 0;
}

void table_remove(struct table *table, const void *key)
{
	uint32_t *slot = table->count ? find_slot(table, key) : NULL;
	if (!slot || !*slot)
		return;
	uint32_t index = *slot - 1;
	vacate(table, (uint32_t)(slot - table->slots));
	if (index != --table->count) {
		void *last = table_at(table, table->count);
		*find_slot(table, last) = index + 1;
		memcpy(table_at(table, index), last, table->entry_size);
	}
}
