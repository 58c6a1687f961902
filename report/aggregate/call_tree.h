/*
 * report/aggregate adds a selection's sample groups up into function rows, call trees and caller
 * and callee blocks. It reads only the selection and the profile, and prints nothing.
 *
 * This is the call tree, with each application at the root of its stacks. Stacks may be of any
 * depth, so nothing here recurses, or walks a stack once for each of its samples.
 */
#ifndef OPLITE_REPORT_CALL_TREE_H
#define OPLITE_REPORT_CALL_TREE_H

#include "report/aggregate/symbol_rows.h"

/* Beyond any recorded stack. The work, like the indentation, grows with the square of the depth. */
enum {
	MAX_SHOWN_DEPTH = 4096
};

/* Node 0 stands above the applications. Every node comes after its parent. */
struct call_node {
	struct call_key {
		uint32_t parent, function;
	} key;
	uint32_t depth; /* 0 for an application */
	uint32_t first_child, next_sibling;
};

struct call_tree {
	struct grouping nodes; /* their cells are the samples that end there */
	struct cell_matrix totals;
};

#define CALL_TREE_OF(selection)                                                                    \
	((struct call_tree){.nodes = GROUPING_OF(struct call_node, selection),                     \
			    .totals = CELL_MATRIX_OF(selection)})
void call_tree_deinit(struct call_tree *tree);

/* Maps a frame to its function's number. A NULL frame stands for the application. */
typedef struct error *function_finder(void *context, row_id app, const struct frame *frame,
				      uint32_t *function);
/* `from_focus` leaves out the callers of the function in focus, if there is one. */
struct error *call_tree_build(struct call_tree *tree, const struct selection *selection,
			      bool from_focus, function_finder *find, void *context);
/*
 * The first step of call_tree_build: adds the nodes without samples, and lists each sample group's
 * leaf node.
 */
struct error *call_tree_add_stacks(struct call_tree *tree, const struct selection *selection,
				   bool from_focus, function_finder *find, void *context,
				   id_list *ends);
/* The last step of call_tree_build: computes inclusive totals from the nodes' self samples. */
struct error *call_tree_add_up(struct call_tree *tree);
/* With a struct symbol_rows for context: a row's index, or an application's id (0 if merged). */
function_finder call_tree_find_row;
/* Builds the report's tree with that finder. */
struct error *call_tree_of_rows(struct call_tree *tree, struct symbol_rows *rows, bool from_focus);
/* Finds or adds a node. A tree made this way has no totals but those that its maker adds. */
struct error *call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t function,
			    uint32_t *node);

static inline struct call_node *call_node_at(const struct call_tree *tree, uint32_t node)
{
	return table_at(&tree->nodes.rows, node);
}

/* These last as long as cell_matrix_row says. */
static inline struct cell_row call_self_row(const struct call_tree *tree, uint32_t node)
{
	return cell_matrix_row(&tree->nodes.cells, node);
}

static inline struct cell_row call_total_row(const struct call_tree *tree, uint32_t node)
{
	return cell_matrix_row(&tree->totals, node);
}

static inline const struct cell *call_self(const struct call_tree *tree, uint32_t node)
{
	return call_self_row(tree, node).cells;
}

static inline const struct cell *call_total(const struct call_tree *tree, uint32_t node)
{
	return call_total_row(tree, node).cells;
}

/* Puts each node's children in order for a walk. With no comparison, any order will do. */
struct error *call_tree_link(struct call_tree *tree, row_comparison *compare, const void *context);

/* A depth-first walk, which meets each node on the way in and on the way out. Start from zero. */
struct call_walk {
	uint32_t node;
	bool leaving; /* set it on the way in to skip the node's children */
};
bool call_tree_step(const struct call_tree *tree, struct call_walk *walk);

#endif
