#include "daemon/calls/held_calls.h"

#include <stdlib.h>

enum {
	SPARE_ITEMS = 64
};

static void free_strings(struct held_call *call)
{
	free((char *)call->row.arguments);
	free((char *)call->row.result);
}

struct error *held_calls_push(held_calls *list, struct held_call call)
{
	const char *arguments = call.row.arguments, *result = call.row.result;
	call.row.arguments = call.row.result = NULL;
	TRY(vector_push(list, call));
	struct call *row = &list->items[list->count - 1].row;
	if (arguments)
		TRY_ALLOC(row->arguments = strdup(arguments));
	if (result)
		TRY_ALLOC(row->result = strdup(result));
	return NULL;
}

/* Otherwise each thread would keep the memory of its largest call. */
static void shrink(held_calls *list)
{
	if (list->capacity <= 4 * (list->count + SPARE_ITEMS))
		return;
	size_t capacity = list->count + SPARE_ITEMS;
	struct held_call *items = realloc(list->items, capacity * sizeof(*items));
	if (items) {
		list->items = items;
		list->capacity = capacity;
	}
}

void held_calls_truncate(held_calls *list, size_t first)
{
	while (list->count > first)
		free_strings(&list->items[--list->count]);
	shrink(list);
}

struct standing {
	uint64_t length;
	uint32_t level, index;
};

/* The longest first; of two that are equal, the outer and then the earlier. */
static int compare_standings(const void *left, const void *right)
{
	const struct standing *a = left, *b = right;
	int order = COMPARE(b->length, a->length);
	order = order ? order : COMPARE(a->level, b->level);
	return order ? order : COMPARE(a->index, b->index);
}

static struct standing standing_of(const held_calls *list, size_t index)
{
	return (struct standing){list->items[index].length, list->items[index].level,
				 (uint32_t)index};
}

static struct error *find_first_dropped(const held_calls *list, size_t first, size_t limit,
					struct standing *cut)
{
	size_t count = list->count - first;
	struct standing *all CLEANUP(free) = calloc(count, sizeof(*all));
	TRY_ALLOC(all);
	for (size_t i = 0; i < count; i++)
		all[i] = standing_of(list, first + i);
	qsort(all, count, sizeof(*all), compare_standings);
	*cut = all[limit];
	return NULL;
}

struct error *held_calls_prune(held_calls *list, size_t first, size_t limit, uint64_t *omitted)
{
	if (list->count - first <= limit)
		return NULL;
	struct standing cut = {0};
	TRY(find_first_dropped(list, first, limit, &cut));
	size_t *callers CLEANUP(free) = calloc(limit + 1, sizeof(*callers));
	TRY_ALLOC(callers);
	/* Backwards, a caller comes before its callees. The kept calls gather at the list's end. */
	size_t kept = list->count, depth = 0;
	for (size_t i = list->count; i-- > first;) {
		struct standing standing = standing_of(list, i);
		while (depth && list->items[callers[depth - 1]].level >= standing.level)
			depth--;
		if (compare_standings(&standing, &cut) < 0) {
			list->items[--kept] = list->items[i];
			callers[depth++] = kept;
			continue;
		}
		*(depth ? &list->items[callers[depth - 1]].row.omitted : omitted) +=
			1 + list->items[i].row.omitted;
		free_strings(&list->items[i]);
	}
	memmove(list->items + first, list->items + kept, limit * sizeof(*list->items));
	list->count = first + limit;
	shrink(list);
	return NULL;
}

void held_calls_lift(held_calls *list, size_t first)
{
	for (size_t i = first; i < list->count; i++) {
		list->items[i].level--;
		list->items[i].row.depth--;
	}
}

struct error *held_call_export(const struct held_call *call, struct pool *strings, struct call *row)
{
	*row = call->row;
	TRY(pool_adopt(strings, &row->arguments));
	return pool_adopt(strings, &row->result);
}
