#include "lib/base/vector.h"

struct error *vector_reserve_bytes(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity < 8 ? 8 : *capacity * 2;
	if (grown < wanted)
		grown = wanted;
	void *memory;
	memcpy(&memory, items, sizeof(memory));
	TRY_ALLOC(memory = reallocarray(memory, grown, item_size));
	memcpy(items, &memory, sizeof(memory));
	*capacity = grown;
	return NULL;
}

bool int_list_contains(const int_list *list, int value)
{
	vector_for_each(item, list) {
		if (*item == value)
			return true;
	}
	return false;
}

int compare_ints(const void *left, const void *right)
{
	return COMPARE(*(const int *)left, *(const int *)right);
}

int compare_doubles(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

int compare_strings(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}
