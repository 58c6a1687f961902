/* Growable arrays. A zeroed vector is empty; growing one moves its items. */
#ifndef OPLITE_BASE_VECTOR_H
#define OPLITE_BASE_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/base/error.h"

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

typedef VECTOR(int) int_list;
typedef VECTOR(const char *) string_list;

struct error *vector_reserve_bytes(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vector_item_size(vector) sizeof(__typeof__((vector)->items[0]))

#define vector_reserve(vector, wanted)                                                             \
	((wanted) <= (vector)->capacity                                                            \
		 ? NULL                                                                            \
		 : vector_reserve_bytes(&(vector)->items, &(vector)->capacity, (wanted),           \
					vector_item_size(vector)))

#define vector_push(vector, ...)                                                                   \
	({                                                                                         \
		struct error *push_error = vector_reserve(vector, (vector)->count + 1);            \
		if (!push_error) {                                                                 \
			(vector)->items[(vector)->count] = (__VA_ARGS__);                          \
			(vector)->count++;                                                         \
		}                                                                                  \
		push_error;                                                                        \
	})

/* Makes the vector at least this long, with zeroed new items. */
#define vector_extend_to(vector, length)                                                           \
	({                                                                                         \
		size_t extend_length = (length);                                                   \
		struct error *extend_error = vector_reserve(vector, extend_length);                \
		if (!extend_error && extend_length > (vector)->count) {                            \
			memset((vector)->items + (vector)->count, 0,                               \
			       (extend_length - (vector)->count) * vector_item_size(vector));      \
			(vector)->count = extend_length;                                           \
		}                                                                                  \
		extend_error;                                                                      \
	})

/* Removes an item by moving the last one into its place. */
#define vector_remove_unordered(vector, index)                                                     \
	((void)((vector)->items[index] = (vector)->items[(vector)->count - 1]), (vector)->count--)

#define vector_free(vector)                                                                        \
	do {                                                                                       \
		free((vector)->items);                                                             \
		memset((vector), 0, sizeof(*(vector)));                                            \
	} while (0)

/* `items` comes first in every vector, so one function frees them all. */
#define CLEANUP_VECTOR CLEANUP(free)

#define vector_for_each(item, vector)                                                              \
	for (__typeof__((vector)->items[0]) *(item) = (vector)->items;                             \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_sort(vector, compare)                                                               \
	((vector)->count > 1                                                                       \
		 ? qsort((vector)->items, (vector)->count, vector_item_size(vector), compare)      \
		 : (void)0)

#define vector_sort_with(vector, compare, context)                                                 \
	((vector)->count > 1 ? qsort_r((vector)->items, (vector)->count, vector_item_size(vector), \
				       compare, (void *)(context))                                 \
			     : (void)0)

/* In a vector sorted by a field: how many items have that field at or below the value. */
#define vector_count_up_to(vector, field, value)                                                   \
	({                                                                                         \
		size_t search_low = 0, search_high = (vector)->count;                              \
		while (search_low < search_high) {                                                 \
			size_t search_middle = search_low + (search_high - search_low) / 2;        \
			if ((vector)->items[search_middle].field <= (value))                       \
				search_low = search_middle + 1;                                    \
			else                                                                       \
				search_high = search_middle;                                       \
		}                                                                                  \
		search_low;                                                                        \
	})

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* For vector_sort and qsort, in rising order. */
int compare_ints(const void *left, const void *right);
int compare_doubles(const void *left, const void *right);
int compare_strings(const void *left, const void *right);

bool int_list_contains(const int_list *list, int value);

#endif
