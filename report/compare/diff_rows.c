#include "report/compare/diff_rows.h"

#include <math.h>

struct group {
	struct row_labels {
		const char *app, *image, *module, *name, *tag;
	} key;
	struct diff_row row;
	uint32_t open_calls;
};

struct row_maker {
	struct diff_rows *rows;
	struct diff_tree *tree;
	const struct comparison *comparison;
	const struct view_options *options;
	size_t event;
};

static double size_of(const struct row_maker *maker, const struct diff_row *row)
{
	struct change net = noise_net_change(&maker->rows->test, &row->change);
	return round(fabs(net.sides[NEW].weight - net.sides[OLD].weight));
}

/* The largest net change comes first. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row_maker *maker = context;
	const struct diff_row *a = left, *b = right;
	int order = COMPARE(size_of(maker, b), size_of(maker, a));
	order = order ? order : COMPARE(b->change.sides[NEW].weight, a->change.sides[NEW].weight);
	order = order ? order : strcmp(or_empty(a->function->name), or_empty(b->function->name));
	order = order ? order : strcmp(or_empty(a->function->image), or_empty(b->function->image));
	order = order ? order : strcmp(or_empty(a->function->app), or_empty(b->function->app));
	order = order ? order : strcmp(or_empty(a->function->tag), or_empty(b->function->tag));
	return maker->options->reverse ? -order : order;
}

static struct diff_row row_of_node(const struct row_maker *maker, uint32_t node)
{
	return (struct diff_row){.function = diff_function_at(maker->tree, node),
				 .change = diff_total(maker->tree, node)[maker->event],
				 .node = node};
}

static int compare_nodes(const void *left, const void *right, const void *context)
{
	const struct row_maker *maker = context;
	const struct table *nodes = &maker->tree->calls.nodes.rows;
	struct diff_row a = row_of_node(maker, table_index(nodes, left));
	struct diff_row b = row_of_node(maker, table_index(nodes, right));
	return compare_rows(&a, &b, (void *)maker);
}

static bool is_large_enough(const struct row_maker *maker, const struct change *change)
{
	for (enum side side = OLD; side < SIDES; side++) {
		double whole = maker->rows->test.whole.sides[side].weight;
		if (change->sides[side].samples &&
		    100 * change->sides[side].weight >= maker->options->threshold * whole)
			return true;
	}
	return false;
}

static struct error *list_nodes(struct row_maker *maker)
{
	struct call_tree *calls = &maker->tree->calls;
	for (uint32_t node = 0; node < calls->nodes.rows.count; node++) {
		call_node_at(calls, node)->first_child = 0;
		maker->rows->test.rows +=
			node && noise_can_tell(&diff_total(maker->tree, node)[maker->event]);
	}
	TRY(call_tree_link(calls, compare_nodes, maker));
	bool is_too_deep = false;
	for (struct call_walk walk = {0}; call_tree_step(calls, &walk);) {
		struct diff_row row = row_of_node(maker, walk.node);
		if (walk.leaving)
			continue;
		bool is_large = is_large_enough(maker, &row.change);
		bool is_shown =
			is_large && call_node_at(calls, walk.node)->depth <= MAX_SHOWN_DEPTH;
		is_too_deep |= is_large && !is_shown;
		walk.leaving = !is_shown && !noise_can_tell(&row.change);
		TRY(is_shown ? vector_push(&maker->rows->rows, row)
			     : vector_push(&maker->rows->hidden, row));
	}
	if (is_too_deep)
		cli_say("the tree is shown to a depth of %d, and goes on", MAX_SHOWN_DEPTH);
	return NULL;
}

/* With --inclusive, a sample counts once for a group, however often its stack has that. */
static struct error *add_to_group(const struct row_maker *maker, struct table *groups,
				  unsigned keys, struct call_walk walk)
{
	const struct diff_function *function = diff_function_at(maker->tree, walk.node);
	struct row_labels key = {keys & BY_APP ? function->key.app : NULL,
				 keys & BY_IMAGE ? function->key.image : NULL,
				 keys & BY_MODULE ? function->module : NULL,
				 keys & BY_SYMBOL ? function->key.name : NULL, function->tag};
	struct group *group = table_upsert(groups, &key, NULL);
	TRY_ALLOC(group);
	if (!group->row.function || function->side == NEW)
		group->row.function = function;
	if (walk.leaving)
		group->open_calls--;
	else if (!maker->options->inclusive)
		change_add(&group->row.change, &diff_own(maker->tree, walk.node)[maker->event]);
	else if (!group->open_calls++)
		change_add(&group->row.change, &diff_total(maker->tree, walk.node)[maker->event]);
	return NULL;
}

static struct error *list_groups(struct row_maker *maker, unsigned keys)
{
	struct call_tree *calls = &maker->tree->calls;
	struct table groups DEINIT(table_deinit) = TABLE_OF(struct group);
	if (!call_node_at(calls, 0)->first_child)
		TRY(call_tree_link(calls, NULL, NULL));
	for (struct call_walk walk = {0}; call_tree_step(calls, &walk);) {
		bool lacks_tag =
			(keys & DIFF_TAG_KEYS) && !diff_function_at(maker->tree, walk.node)->tag;
		if (call_node_at(calls, walk.node)->depth && !lacks_tag)
			TRY(add_to_group(maker, &groups, keys, walk));
	}
	for (size_t i = 0; i < groups.count; i++) {
		const struct diff_row *row = &((const struct group *)table_at(&groups, i))->row;
		const struct selection *selection =
			&maker->comparison->sides[row->function->side].selection;
		maker->rows->test.rows += noise_can_tell(&row->change);
		if (selection->options->lists_choose_rows &&
		    !selection_wants_symbol(selection, row->function->ids.symbol))
			continue;
		TRY(is_large_enough(maker, &row->change) ? vector_push(&maker->rows->rows, *row)
							 : vector_push(&maker->rows->hidden, *row));
	}
	vector_sort_with(&maker->rows->rows, compare_rows, maker);
	return NULL;
}

struct error *diff_rows_make(struct diff_rows *rows, struct diff_tree *tree,
			     const struct comparison *comparison,
			     const struct diff_request *request, size_t event)
{
	struct row_maker maker = {rows, tree, comparison, comparison->sides[NEW].report.options,
				  event};
	TRY(noise_test_make(tree, event, comparison->options.limits, &rows->test));
	rows->test.rows = 0;
	return request->as_tree ? list_nodes(&maker) : list_groups(&maker, request->keys);
}

const char *diff_row_name(const struct diff_request *request, const struct diff_function *function)
{
	if (function->tag && !(request->keys & BY_SYMBOL))
		return function->tag;
	if (function->name && (request->keys & BY_SYMBOL))
		return function->name;
	if (function->name && (request->keys & (BY_IMAGE | BY_MODULE)))
		return request->keys & BY_IMAGE ? function->image : function->module;
	return function->app ? function->app : "[all]";
}
