/*
 * The `counts` column of `sample` and `total`: a JSON array with no spaces, whose entries are
 * STACK, [STACK,COUNT] or [STACK,COUNT,WEIGHT]. The count is otherwise 1, and the weight is the
 * count times the event's period. STACK counts from the row's `base`, and is short because the
 * writer sorts the stacks. A row for each entry would take twice the space, and twenty times as
 * long to write. Private to lib/store.
 */
#ifndef OPLITE_STORE_COUNT_LIST_H
#define OPLITE_STORE_COUNT_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct stack_count {
	uint64_t stack, count;
	uint64_t weight;
	bool has_weight; /* false if the list leaves it out */
};

enum {
	/* Several lists share a page, and none spills out of it. */
	COUNT_LIST_FULL = 400,
	LONGEST_STACK_COUNT = 3 * 21 + 3
};

/* A zeroed one is empty. Otherwise its text is always a whole array. */
struct count_list {
	size_t length;
	char text[COUNT_LIST_FULL + LONGEST_STACK_COUNT];
};

/* Only while it is shorter than COUNT_LIST_FULL. */
void count_list_add(struct count_list *list, struct stack_count entry);

enum list_step {
	LIST_ENTRY,
	LIST_END,
	LIST_MALFORMED
};

struct list_reader {
	const char *at;
	bool has_begun;
};

/* Reads a string that ends with a NUL. No number that it gives exceeds INT64_MAX. */
enum list_step count_list_next(struct list_reader *reader, struct stack_count *entry);

#endif
