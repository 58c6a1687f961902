#include "report/aggregate/call_tree.h"

struct known_stack {
	struct stack_key {
		row_id app, stack;
	} key;
	uint32_t node;
};

/* Most stacks and frames are met in one application only, so arrays by id can stand for tables. */
struct first_use {
	row_id app;
	uint32_t value;
	bool is_known;
};

struct builder {
	struct call_tree *tree;
	const struct selection *selection;
	bool from_focus;
	function_finder *find;
	void *context;
	VECTOR(struct first_use) nodes, functions; /* by stack, and by frame */
	struct table known;                        /* the stacks' nodes in other applications */
	id_list pending;
};

static void builder_deinit(struct builder *builder)
{
	vector_free(&builder->nodes);
	vector_free(&builder->functions);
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

/* 0 if it has none yet. */
static uint32_t known_node(const struct builder *builder, struct stack_key key)
{
	struct first_use first = builder->nodes.items[key.stack];
	if (!first.is_known || first.app == key.app)
		return first.value;
	const struct known_stack *found = table_find(&builder->known, &key);
	return found ? found->node : 0;
}

static struct error *note_node(struct builder *builder, struct stack_key key, uint32_t node)
{
	struct first_use *first = &builder->nodes.items[key.stack];
	if (!first->is_known) {
		*first = (struct first_use){key.app, node, true};
		return NULL;
	}
	struct known_stack *known = table_upsert(&builder->known, &key, NULL);
	TRY_ALLOC(known);
	known->node = node;
	return NULL;
}

static struct error *find_function(struct builder *builder, struct stack_key key,
				   uint32_t *function)
{
	if (!key.stack)
		return builder->find(builder->context, key.app, NULL, function);
	const struct profile *profile = builder->selection->profile;
	row_id frame = profile->stacks.items[key.stack].frame;
	struct first_use *known = &builder->functions.items[frame];
	if (!known->is_known || known->app != key.app) {
		TRY(builder->find(builder->context, key.app, &profile->frames.items[frame],
				  function));
		*known = (struct first_use){key.app, *function, true};
	}
	*function = known->value;
	return NULL;
}

/* Climbs to a stack that has a node, and adds nodes on the way back. Stack 0 is the application. */
static struct error *find_node(struct builder *builder, struct stack_key key, uint32_t *node)
{
	const struct selection *selection = builder->selection;
	while (!(*node = known_node(builder, key))) {
		TRY(vector_push(&builder->pending, key.stack));
		if (!key.stack)
			break;
		bool is_top =
			builder->from_focus && selection->focus_calls.items[key.stack] == key.stack;
		key.stack = is_top ? 0 : selection->profile->stacks.items[key.stack].parent;
	}
	while (builder->pending.count) {
		key.stack = builder->pending.items[--builder->pending.count];
		uint32_t function;
		TRY(find_function(builder, key, &function));
		TRY(call_tree_add(builder->tree, *node, function, node));
		TRY(note_node(builder, key, *node));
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
	TRY(vector_extend_to(&builder.nodes, selection->profile->stacks.count + 1));
	TRY(vector_extend_to(&builder.functions, selection->profile->frames.count + 1));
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
	const struct call_tree *tree;
	row_comparison *compare;
	const void *context;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct sibling_order *order = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int result = order->compare(call_node_at(order->tree, a), call_node_at(order->tree, b),
				    order->context);
	return result ? result : COMPARE(a, b);
}

static void prepend_to_parent(struct call_tree *tree, uint32_t node)
{
	struct call_node *parent = call_node_at(tree, call_node_at(tree, node)->key.parent);
	call_node_at(tree, node)->next_sibling = parent->first_child;
	parent->first_child = node;
}

struct error *call_tree_link(struct call_tree *tree, row_comparison *compare, const void *context)
{
	for (uint32_t node = tree->nodes.rows.count; node-- > 1;)
		prepend_to_parent(tree, node);
	id_list children CLEANUP_VECTOR = {0};
	struct sibling_order order = {tree, compare, context};
	for (uint32_t node = 0; compare && node < tree->nodes.rows.count; node++) {
		struct call_node *parent = call_node_at(tree, node);
		for (uint32_t child = parent->first_child; child;
		     child = call_node_at(tree, child)->next_sibling)
			TRY(vector_push(&children, child));
		vector_sort_with(&children, compare_siblings, &order);
		for (parent->first_child = 0; children.count;)
			prepend_to_parent(tree, children.items[--children.count]);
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
