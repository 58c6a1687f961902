#include "report/aggregate/named_paths.h"

#include "report/common/labels.h"

void named_paths_deinit(struct named_paths *paths)
{
	table_deinit(&paths->functions);
	call_tree_deinit(&paths->tree);
	vector_free(&paths->leaves);
	vector_free(&paths->of_leaf);
	vector_free(&paths->nodes);
}

static struct error *find_function(void *context, row_id app, const struct frame *frame,
				   uint32_t *function)
{
	struct named_paths *paths = context;
	struct report *report = paths->report;
	const char *name =
		frame ? symbol_label(report, frame->image, frame->symbol) : app_label(report, app);
	TRY_ALLOC(name && (name = pool_intern(&report->strings, name)));
	struct named_function key = {
		name, frame && report->profile->images.items[frame->image].mode == MODE_KERNEL};
	const void *entry = table_upsert(&paths->functions, &key, NULL);
	TRY_ALLOC(entry);
	*function = table_index(&paths->functions, entry);
	return NULL;
}

static struct error *add_path(struct named_paths *paths, uint32_t leaf)
{
	struct named_path *path = &paths->of_leaf.items[leaf];
	uint32_t depth = call_node_at(&paths->tree, leaf)->depth;
	*path = (struct named_path){paths->nodes.count,
				    depth < MAX_SHOWN_DEPTH ? depth : MAX_SHOWN_DEPTH, 0};
	TRY(vector_extend_to(&paths->nodes, path->first + path->depth));
	for (uint32_t node = leaf; depth; depth--) {
		if (depth <= path->depth) {
			paths->nodes.items[path->first + depth - 1] = node;
			if (!path->user_depth && !function_of_node(paths, node)->is_kernel)
				path->user_depth = depth;
		}
		node = call_node_at(&paths->tree, node)->key.parent;
	}
	return NULL;
}

struct error *named_paths_make(struct report *report, struct named_paths *paths)
{
	*paths = (struct named_paths){.report = report,
				      .functions = SET_OF(struct named_function),
				      .tree = CALL_TREE_OF(report->selection)};
	TRY(call_tree_add_stacks(&paths->tree, report->selection, true, find_function, paths,
				 &paths->leaves));
	TRY(vector_extend_to(&paths->of_leaf, paths->tree.nodes.rows.count));
	vector_for_each(leaf, &paths->leaves) {
		if (!paths->of_leaf.items[*leaf].depth)
			TRY(add_path(paths, *leaf));
	}
	return NULL;
}
