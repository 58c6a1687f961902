/*
 * The selected stacks as functions, locations in them, and calls from a location to a function, as
 * other profilers' formats hold them. An application is a function too, above its own stacks.
 */
#ifndef OPLITE_REPORT_CALL_GRAPH_H
#define OPLITE_REPORT_CALL_GRAPH_H

#include "report/aggregate/call_tree.h"

struct graph_function {
	struct symbol_key key; /* an application, or else an image and a symbol */
	bool is_probed;        /* optime counted its calls */
	uint32_t open_calls;
};

struct graph_location {
	struct location_key {
		uint64_t address;
		const char *file; /* may be NULL */
		int32_t line;
		uint32_t function;
	} key;
	row_id inlining;      /* as in a frame; 0 if --inline has made frames of those calls */
	uint64_t probed_time; /* at an entry: the function's own, by optime */
};

struct graph_arc {
	struct graph_arc_key {
		uint32_t location, callee;
	} key;
	uint64_t samples; /* those with this call on their stack, of the event that has most */
	uint64_t weight;  /* of those, in the first column */
	uint64_t calls, probed_time;
	uint32_t open_calls;
};

struct call_graph {
	const struct selection *selection;
	struct table functions;
	struct grouping locations; /* their cells are the samples that fell there */
	struct call_tree tree;     /* of locations */
	/* Their cells count a recursive function's outermost call only, so they add up. */
	struct grouping arcs;
	bool has_timings;
};

#define CALL_GRAPH_OF(chosen)                                                                      \
	((struct call_graph){.selection = (chosen),                                                \
			     .functions = TABLE_OF(struct graph_function),                         \
			     .locations = GROUPING_OF(struct graph_location, chosen),              \
			     .tree = CALL_TREE_OF(chosen),                                         \
			     .arcs = GROUPING_OF(struct graph_arc, chosen)})
void call_graph_deinit(struct call_graph *graph);

/* Makes the functions and the tree. Without `by_address`, a function has one location. */
struct error *call_graph_build(struct call_graph *graph, bool by_address);
/* After that, with the same `by_address`: lists the node at which each sample group ends. */
struct error *call_graph_find_leaves(struct call_graph *graph, bool by_address, id_list *leaves);
/* Then adds the locations' samples, and the arcs of stacks, OProfile's pairs and call timings. */
struct error *call_graph_add_arcs(struct call_graph *graph);

static inline struct graph_function *graph_function_at(const struct call_graph *graph,
						       uint32_t index)
{
	return table_at(&graph->functions, index);
}

static inline struct graph_location *graph_location_at(const struct call_graph *graph,
						       uint32_t index)
{
	return table_at(&graph->locations.rows, index);
}

static inline struct graph_location *graph_location_of_node(const struct call_graph *graph,
							    uint32_t node)
{
	return graph_location_at(graph, call_node_at(&graph->tree, node)->key.function);
}

/* The true number if the callee was probed. Otherwise the samples stand in, as in OProfile. */
static inline uint64_t graph_arc_calls(const struct call_graph *graph, const struct graph_arc *arc)
{
	return graph_function_at(graph, arc->key.callee)->is_probed ? arc->calls : arc->samples;
}

/* NULL if out of memory. */
const char *graph_function_label(struct report *report, const struct graph_function *function);

#endif
