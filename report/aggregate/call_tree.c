#include "report/aggregate/call_tree.h"

struct known_stack {
	struct stack_key {
		row_id app, stack;
	} key;
	uint32_t node;
};

struct builder {
	struct call_tree *tree;
	const struct selection *selection;
	bool from_focus;
	function_finder *find;
	void *context;
	struct table known;
	id_list pending;
};

static void builder_deinit(struct builder *builder)
{
	table_deinit(&builder->known);
	vector_free(&builder->pending);
}

void call_tree_deinit(struct call_tree *tree)
{
	grouping_deinit(&tree->nodes);
	cell_matrix_deinit(&tree->totals);
}

struct error *call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t function,
			    uint32_t *node)
{
	if (!tree->nodes.rows.count)
		TRY_ALLOC(
			grouping_add_cells(&tree->nodes, &(struct call_key){UINT32_MAX, 0}, NULL));
	struct call_node *row =
		grouping_add_cells(&tree->nodes, &(struct call_key){parent, function}, NULL);
	TRY_ALLOC(row);
	row->depth = parent ? call_node_at(tree, parent)->depth + 1 : 0;
	*node = table_index(&tree->nodes.rows, row);
	return cell_matrix_extend(&tree->totals, tree->nodes.rows.count, tree->nodes.columns);
}

/* Climbs to a stack that has a node, and adds nodes on the way back. Stack 0 is the application. */
static struct error *find_node(struct builder *builder, struct stack_key key, uint32_t *node)
{
	const struct selection *selection = builder->selection;
	const struct profile *profile = selection->profile;
	const struct known_stack *found;
	while (!(found = table_find(&builder->known, &key))) {
		TRY(vector_push(&builder->pending, key.stack));
		if (!key.stack)
			break;
		bool is_top =
			builder->from_focus && selection->focus_calls.items[key.stack] == key.stack;
		key.stack = is_top ? 0 : profile->stacks.items[key.stack].parent;
	}
	*node = found ? found->node : 0;
	while (builder->pending.count) {
		key.stack = builder->pending.items[--builder->pending.count];
		const struct frame *frame =
			key.stack ? &profile->frames.items[profile->stacks.items[key.stack].frame]
				  : NULL;
		uint32_t function;
		TRY(builder->find(builder->context, key.app, frame, &function));
		TRY(call_tree_add(builder->tree, *node, function, node));
		struct known_stack *known = table_upsert(&builder->known, &key, NULL);
		TRY_ALLOC(known);
		known->node = *node;
	}
	return NULL;
}

struct error *call_tree_add_stacks(struct call_tree *tree, const struct selection *selection,
				   bool from_focus, function_finder *find, void *context,
				   id_list *ends)
{
	struct builder builder DEINIT(builder_deinit) = {
		.tree = tree,
		.selection = selection,
		.from_focus = from_focus && selection->options->focus,
		.find = find,
		.context = context,
		.known = TABLE_OF(struct known_stack),
	};
	selection_for_each(group, selection) {
		uint32_t node;
		TRY(find_node(&builder, (struct stack_key){group->key.app, group->key.stack},
			      &node));
		TRY(vector_push(ends, node));
	}
	return NULL;
}

struct error *call_tree_add_up(struct call_tree *tree)
{
	for (uint32_t node = tree->nodes.rows.count; node-- > 1;) {
		TRY(cell_matrix_add_row(&tree->totals, node, call_self_row(tree, node)));
		TRY(cell_matrix_add_row(&tree->totals, call_node_at(tree, node)->key.parent,
					call_total_row(tree, node)));
	}
	return NULL;
}

struct error *call_tree_build(struct call_tree *tree, const struct selection *selection,
			      bool from_focus, function_finder *find, void *context)
{
	id_list ends CLEANUP_VECTOR = {0};
	TRY(call_tree_add_stacks(tree, selection, from_focus, find, context, &ends));
	for (size_t i = 0; i < ends.count; i++) {
		const struct sample_group *group = table_at(&selection->groups, i);
		TRY(cell_matrix_add(&tree->nodes.cells, ends.items[i], group->key.column,
				    group->cell));
	}
	return call_tree_add_up(tree);
}

struct error *call_tree_find_row(void *context, row_id app, const struct frame *frame,
				 uint32_t *function)
{
	struct symbol_rows *rows = context;
	if (frame)
		return symbol_rows_find(rows, app, frame, function);
	*function = rows->report->options->merge_libraries ? 0 : app;
	return NULL;
}

struct error *call_tree_of_rows(struct call_tree *tree, struct symbol_rows *rows, bool from_focus)
{
	return call_tree_build(tree, rows->report->selection, from_focus, call_tree_find_row, rows);
}

struct sibling_order {
	row_comparison *compare;
	const void *context;
};

static int compare_siblings(const void *left, const void *right, const void *context)
{
	const struct sibling_order *order = context;
	const struct call_key *a = left, *b = right;
	return a->parent != b->parent ? COMPARE(a->parent, b->parent)
				      : order->compare(a, b, order->context);
}

struct error *call_tree_link(struct call_tree *tree, row_comparison *compare, const void *context)
{
	if (compare)
		TRY(grouping_sort(&tree->nodes, compare_siblings,
				  &(struct sibling_order){compare, context}));
	for (uint32_t i = tree->nodes.rows.count; i--;) {
		uint32_t node =
			compare ? table_index(&tree->nodes.rows, tree->nodes.order.items[i]) : i;
		if (!node)
			continue;
		struct call_node *parent = call_node_at(tree, call_node_at(tree, node)->key.parent);
		call_node_at(tree, node)->next_sibling = parent->first_child;
		parent->first_child = node;
	}
	return NULL;
}

bool call_tree_step(const struct call_tree *tree, struct call_walk *walk)
{
	if (!tree->nodes.rows.count)
		return false;
	const struct call_node *node = call_node_at(tree, walk->node);
	if (!walk->leaving && node->first_child)
		walk->node = node->first_child;
	else if (!walk->leaving)
		walk->leaving = true;
	else if (node->next_sibling)
		*walk = (struct call_walk){node->next_sibling, false};
	else
		walk->node = node->key.parent;
	return walk->node;
}
