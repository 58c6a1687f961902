#include "daemon/calls/slowest.h"

/* A larger set is stored less often than every second. */
enum {
	ROWS_PER_FLUSH = 20000
};

static uint64_t length_of(const held_calls *tree)
{
	return tree->items[tree->count - 1].length;
}

static void free_tree(held_calls *tree)
{
	held_calls_truncate(tree, 0);
	vector_free(tree);
}

void slowest_deinit(struct slowest *slowest)
{
	vector_for_each(tree, &slowest->timed)
		free_tree(tree);
	vector_for_each(tree, &slowest->unended)
		free_tree(tree);
	vector_free(&slowest->timed);
	vector_free(&slowest->unended);
}

static bool has_place(const outlier_heap *heap, size_t limit, uint64_t length)
{
	return heap->count < limit || length > length_of(heap->items);
}

bool slowest_admits(const struct slowest *slowest, const struct held_call *call)
{
	return has_place(&slowest->timed, slowest->limit, call->length) &&
	       (call->row.returned ||
		(call->length && has_place(&slowest->unended, slowest->limit, call->length)));
}

static void sift_up(outlier_heap *heap, held_calls tree)
{
	size_t at = heap->count - 1;
	for (; at && length_of(&heap->items[(at - 1) / 2]) > length_of(&tree); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = tree;
}

static void sift_down(outlier_heap *heap, held_calls tree)
{
	size_t at = 0;
	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->count &&
			 length_of(&heap->items[child + 1]) < length_of(&heap->items[child]);
		if (length_of(&heap->items[child]) >= length_of(&tree))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = tree;
}

struct error *slowest_add(struct slowest *slowest, held_calls *tree)
{
	outlier_heap *heap =
		tree->items[tree->count - 1].row.returned ? &slowest->timed : &slowest->unended;
	if (heap->count < slowest->limit) {
		TRY(vector_push(heap, *tree));
		sift_up(heap, *tree);
	} else {
		free_tree(heap->items);
		sift_down(heap, *tree);
	}
	*tree = (held_calls){0};
	slowest->has_changed = true;
	return NULL;
}

/* The timed calls first, and each kind from the longest. */
static int compare_trees(const void *left, const void *right)
{
	const held_calls *a = left, *b = right;
	const struct call *one = &a->items[a->count - 1].row, *other = &b->items[b->count - 1].row;
	int order = COMPARE(other->returned, one->returned);
	order = order ? order : COMPARE(length_of(b), length_of(a));
	return order ? order : COMPARE(one->start, other->start);
}

static struct error *send_tree(const held_calls *tree, uint64_t rank, struct pool *strings,
			       struct batch_calls *batch)
{
	vector_for_each(call, tree) {
		struct call row;
		TRY(held_call_export(call, strings, &row));
		row.rank = rank;
		TRY(vector_push(&batch->calls, row));
	}
	return NULL;
}

struct error *slowest_flush(struct slowest *slowest, bool is_last, struct pool *strings,
			    struct batch_calls *batch)
{
	if (slowest->flushes_to_skip && !is_last) {
		slowest->flushes_to_skip--;
		return NULL;
	}
	if (!slowest->has_changed)
		return NULL;
	outlier_heap ranked CLEANUP_VECTOR = {0};
	vector_for_each(tree, &slowest->timed)
		TRY(vector_push(&ranked, *tree));
	vector_for_each(tree, &slowest->unended) {
		if (has_place(&slowest->timed, slowest->limit, length_of(tree)))
			TRY(vector_push(&ranked, *tree));
	}
	vector_sort(&ranked, compare_trees);
	batch->replaces_calls = true;
	for (size_t i = 0; i < ranked.count; i++)
		TRY(send_tree(&ranked.items[i], i + 1, strings, batch));
	slowest->has_changed = false;
	slowest->flushes_to_skip = batch->calls.count / ROWS_PER_FLUSH;
	return NULL;
}
