#include "report/aggregate/call_blocks.h"

void call_blocks_deinit(struct call_blocks *blocks)
{
	symbol_rows_deinit(&blocks->rows);
	call_tree_deinit(&blocks->tree);
	grouping_deinit(&blocks->arcs);
}

/* A call that recursion repeats within one stack counts once. */
static struct error *add_call(struct call_blocks *blocks, struct call_walk walk, uint32_t caller,
			      uint32_t callee)
{
	struct arc_key down = {caller, callee, CALLEE}, up = {callee, caller, CALLER};
	struct arc *arc = grouping_add_cells(&blocks->arcs, &down, NULL);
	TRY_ALLOC(arc);
	if (walk.leaving) {
		arc->open_calls--;
	} else if (!arc->open_calls++) {
		struct cell_row total = call_total_row(&blocks->tree, walk.node);
		TRY_ALLOC(grouping_add_row(&blocks->arcs, &down, total));
		TRY_ALLOC(grouping_add_row(&blocks->arcs, &up, total));
	}
	return NULL;
}

static struct error *add_up(struct call_blocks *blocks)
{
	TRY(call_tree_link(&blocks->tree, NULL, NULL));
	for (struct call_walk walk = {0}; call_tree_step(&blocks->tree, &walk);) {
		const struct call_node *node = call_node_at(&blocks->tree, walk.node);
		uint32_t function = node->key.function;
		if (node->depth > 1)
			TRY(add_call(blocks, walk,
				     call_node_at(&blocks->tree, node->key.parent)->key.function,
				     function));
		if (!node->depth || walk.leaving)
			continue;
		struct cell_row self = call_self_row(&blocks->tree, walk.node);
		TRY_ALLOC(grouping_add_row(&blocks->rows.symbols,
					   &symbol_row_at(&blocks->rows, function)->key, self));
		TRY_ALLOC(grouping_add_row(&blocks->arcs,
					   &(struct arc_key){function, function, FUNCTION}, self));
		TRY_ALLOC(grouping_add_row(&blocks->arcs,
					   &(struct arc_key){function, function, SELF}, self));
	}
	return NULL;
}

static struct error *add_pair_end(struct call_blocks *blocks, const struct selected_pair *pair,
				  struct arc_key key)
{
	struct sample_group group = {.key.column = pair->column, .cell = pair->cell};
	TRY_ALLOC(grouping_add(&blocks->arcs, &key, &group));
	/* A caller with no samples of its own gets a block too. */
	TRY_ALLOC(grouping_add_cells(&blocks->arcs,
				     &(struct arc_key){key.owner, key.owner, FUNCTION}, NULL));
	TRY_ALLOC(grouping_add_cells(&blocks->arcs, &(struct arc_key){key.owner, key.owner, SELF},
				     NULL));
	return NULL;
}

static struct error *add_pairs(struct call_blocks *blocks)
{
	const struct frame *frames = blocks->rows.report->profile->frames.items;
	vector_for_each(pair, &blocks->rows.report->selection->pairs) {
		uint32_t caller, callee;
		TRY(symbol_rows_find(&blocks->rows, pair->app, &frames[pair->caller], &caller));
		TRY(symbol_rows_find(&blocks->rows, pair->app, &frames[pair->callee], &callee));
		TRY(add_pair_end(blocks, pair, (struct arc_key){caller, callee, CALLEE}));
		TRY(add_pair_end(blocks, pair, (struct arc_key){callee, caller, CALLER}));
	}
	return NULL;
}

static enum relation rank_in_block(const struct arc_key *arc)
{
	return arc->relation == SELF ? CALLEE : arc->relation;
}

/* The hottest caller and the hottest callee are next to the function. */
static int compare_arcs(const void *left, const void *right, const void *context)
{
	const struct call_blocks *blocks = context;
	const struct arc_key *a = left, *b = right;
	int order = COMPARE(a->owner, b->owner);
	order = order ? order : COMPARE(rank_in_block(a), rank_in_block(b));
	order = order ? order
		      : grouping_compare_heat(&blocks->arcs, a, b) *
				(a->relation == CALLER ? -1 : 1);
	order = order ? order : COMPARE(a->relation, b->relation);
	return order ? order
		     : strcmp(symbol_row_at(&blocks->rows, a->other)->name,
			      symbol_row_at(&blocks->rows, b->other)->name);
}

static struct error *sort_rows(struct call_blocks *blocks)
{
	TRY(symbol_rows_sort(&blocks->rows));
	symbol_rows_choose(&blocks->rows);
	TRY(grouping_sort(&blocks->arcs, compare_arcs, blocks));
	for (size_t i = blocks->arcs.order.count; i--;) {
		const struct arc_key *arc = blocks->arcs.order.items[i];
		struct symbol_row *owner = symbol_row_at(&blocks->rows, arc->owner);
		owner->first_detail = i;
		owner->detail_count++;
	}
	vector_for_each(item, &blocks->rows.symbols.order) {
		const struct symbol_row *row = *item;
		for (size_t i = 0; i < row->detail_count; i++)
			symbol_rows_make_room(&blocks->rows,
					      symbol_row_at(&blocks->rows,
							    call_block_arc(blocks, row, i)->other));
	}
	return NULL;
}

struct error *call_blocks_build(struct call_blocks *blocks, struct report *report)
{
	*blocks = (struct call_blocks){symbol_rows_of(report), CALL_TREE_OF(report->selection),
				       GROUPING_OF(struct arc, report->selection)};
	TRY(call_tree_of_rows(&blocks->tree, &blocks->rows, false));
	TRY(add_up(blocks));
	TRY(add_pairs(blocks));
	return sort_rows(blocks);
}
