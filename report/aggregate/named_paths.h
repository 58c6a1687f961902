/* Each sample group's stack as a list of function names, for outputs that go sample by sample. */
#ifndef OPLITE_REPORT_AGGREGATE_NAMED_PATHS_H
#define OPLITE_REPORT_AGGREGATE_NAMED_PATHS_H

#include "report/aggregate/call_tree.h"

struct named_function {
	const char *name; /* interned by the report */
	uint64_t is_kernel;
};

/* The nodes of a call tree, from the outermost function inward, without the application. */
struct named_path {
	size_t first;               /* in named_paths.nodes */
	uint32_t depth, user_depth; /* the second leaves out the kernel's frames at its end */
};

struct named_paths {
	struct report *report;
	struct table functions;
	struct call_tree tree;
	id_list leaves; /* by sample group */
	VECTOR(struct named_path) of_leaf;
	id_list nodes;
};

/* With --focus, a path begins at that function. It is cut off after MAX_SHOWN_DEPTH frames. */
struct error *named_paths_make(struct report *report, struct named_paths *paths);
void named_paths_deinit(struct named_paths *paths);

static inline const struct named_path *path_of_group(const struct named_paths *paths,
						     uint32_t group)
{
	return &paths->of_leaf.items[paths->leaves.items[group]];
}

static inline const struct named_function *function_of_node(const struct named_paths *paths,
							    uint32_t node)
{
	return table_at(&paths->functions, call_node_at(&paths->tree, node)->key.function);
}

#endif
