/* opreport --tree for timings: each function beneath the timed calls that it was made in. */
#include "report/print/grid.h"
#include "report/print/report_rows.h"
#include "report/timings/calls.h"

/* A chain of functions. Unlike a stack, it does not tell one call site from another. */
struct function_path {
	struct function_path_key {
		uint32_t parent;
		row_id image, symbol;
	} key;
	row_id probe;  /* of the function at its end, if that was timed there */
	uint32_t node; /* its own, or that of the nearest timed caller */
};

struct timed_node {
	struct timed_node_key {
		uint32_t parent;
		row_id probe;
	} key;
	struct timing sum;
	uint32_t depth, first_child, next, number;
	bool is_inexact, is_by_pointer, has_recursion_below;
};

/* Paths and nodes are numbered from 1. */
struct timed_tree {
	struct calls_view *view;
	struct table paths, nodes;
	id_list path_of_stack;
	VECTOR(bool) is_ambiguous; /* by probe: a backtrace through it may be of a dropped call */
	bool has_lifted;
	VECTOR(struct timed_node *) order;
};

static void timed_tree_deinit(struct timed_tree *tree)
{
	table_deinit(&tree->paths);
	table_deinit(&tree->nodes);
	vector_free(&tree->path_of_stack);
	vector_free(&tree->is_ambiguous);
	vector_free(&tree->order);
}

static struct timed_node *node_at(const struct timed_tree *tree, uint32_t number)
{
	return number ? table_at(&tree->nodes, number - 1) : NULL;
}

static struct function_path *path_at(const struct timed_tree *tree, uint32_t number)
{
	return number ? table_at(&tree->paths, number - 1) : NULL;
}

/* A stack comes after its parent. */
static struct error *find_paths(struct timed_tree *tree)
{
	const struct profile *profile = tree->view->report.profile;
	TRY(vector_extend_to(&tree->path_of_stack, profile->stacks.count + 1));
	profile_for_each(stack, &profile->stacks) {
		const struct frame *frame = &profile->frames.items[stack->frame];
		struct function_path_key key = {tree->path_of_stack.items[stack->parent],
						frame->image, frame->symbol};
		struct function_path *path = table_upsert(&tree->paths, &key, NULL);
		TRY_ALLOC(path);
		tree->path_of_stack.items[profile_id_of(stack, &profile->stacks)] =
			table_index(&tree->paths, path) + 1;
	}
	return NULL;
}

/* NULL if the timing is not selected. */
static const struct timing_row *row_of(const struct timed_tree *tree, const struct timing *timing)
{
	const struct timing_rows *rows = &tree->view->rows;
	row_id position = rows->row_of_timing.items[profile_id_of(timing, &rows->profile->timings)];
	return position && timing->calls ? table_at(&rows->rows, position - 1) : NULL;
}

static struct error *find_ambiguous(struct timed_tree *tree)
{
	const struct profile *profile = tree->view->report.profile;
	TRY(vector_extend_to(&tree->is_ambiguous, profile->probes.count));
	profile_for_each(probe, &profile->probes) {
		const struct run *run = &profile->runs.items[probe->run];
		row_id same =
			tree->view->rows.same_probes.items[profile_id_of(probe, &profile->probes)];
		/* An unfinished run has not stored its counts of dropped calls. */
		if (run->callgraph && run->condition && (probe->dropped || !run->finished))
			tree->is_ambiguous.items[same] = true;
	}
	return NULL;
}

/* A callee is timed only beneath chosen calls, but a named function also beneath dropped ones. */
static uint32_t certain_caller(struct timed_tree *tree, uint32_t caller, row_id probe)
{
	if (tree->view->report.profile->probes.items[probe].parent)
		return caller;
	for (const struct timed_node *above = node_at(tree, caller); above;
	     above = node_at(tree, above->key.parent)) {
		if (tree->is_ambiguous.items[above->key.probe]) {
			caller = above->key.parent;
			tree->has_lifted = true;
		}
	}
	return caller;
}

static struct error *find_node(struct timed_tree *tree, const struct function_path *path,
			       row_id probe, uint32_t *number)
{
	const struct function_path *caller = path ? path_at(tree, path->key.parent) : NULL;
	struct timed_node_key key = {caller ? caller->node : 0, probe};
	*number = key.parent;
	if (!probe)
		return NULL;
	key.parent = certain_caller(tree, key.parent, probe);
	struct timed_node *node = table_upsert(&tree->nodes, &key, NULL);
	TRY_ALLOC(node);
	*number = table_index(&tree->nodes, node) + 1;
	node->depth = key.parent ? node_at(tree, key.parent)->depth + 1 : 0;
	for (struct timed_node *above = node; (above = node_at(tree, above->key.parent));)
		above->has_recursion_below |= above->key.probe == probe;
	return NULL;
}

static struct error *add_timings(struct timed_tree *tree)
{
	const struct profile *profile = tree->view->report.profile;
	profile_for_each(timing, &profile->timings) {
		const struct timing_row *row = row_of(tree, timing);
		if (row && timing->stack)
			path_at(tree, tree->path_of_stack.items[timing->stack])->probe =
				row->key.probe;
	}
	for (uint32_t i = 1; i <= tree->paths.count; i++) {
		struct function_path *path = path_at(tree, i);
		TRY(find_node(tree, path, path->probe, &path->node));
	}
	profile_for_each(timing, &profile->timings) {
		const struct timing_row *row = row_of(tree, timing);
		const struct probe *probe = &profile->probes.items[timing->probe];
		uint32_t number;
		if (!row)
			continue;
		TRY(find_node(tree, path_at(tree, tree->path_of_stack.items[timing->stack]),
			      row->key.probe, &number));
		struct timed_node *node = node_at(tree, number);
		timing_add(&node->sum, timing);
		node->is_inexact |= !row->is_exact;
		node->is_by_pointer |=
			probe->is_by_pointer || same_text(probe->name, POINTER_CALLEE);
	}
	return NULL;
}

/* Recursion that has no node of its own was added to this one, and counts once. */
static uint64_t node_wall(const struct timed_node *node)
{
	return node->sum.wall - (node->has_recursion_below ? 0 : node->sum.recursive_wall);
}

static uint64_t node_on_cpu(const struct timed_node *node)
{
	return node->sum.on_cpu - (node->has_recursion_below ? 0 : node->sum.recursive_on_cpu);
}

static int compare_shortest_first(const void *left, const void *right)
{
	const struct timed_node *a = *(struct timed_node *const *)left,
				*b = *(struct timed_node *const *)right;
	int order = COMPARE(node_wall(a), node_wall(b));
	return order ? order : COMPARE(b, a);
}

/* Depth first, with the longest of each node's children first. */
static struct error *order_nodes(struct timed_tree *tree)
{
	uint32_t first_root = 0;
	for (uint32_t i = 1; i <= tree->nodes.count; i++)
		TRY(vector_push(&tree->order, node_at(tree, i)));
	vector_sort(&tree->order, compare_shortest_first);
	vector_for_each(each, &tree->order) {
		struct timed_node *node = *each, *parent = node_at(tree, node->key.parent);
		uint32_t *first = parent ? &parent->first_child : &first_root;
		node->next = *first;
		*first = table_index(&tree->nodes, node) + 1;
	}
	tree->order.count = 0;
	struct timed_node *node = node_at(tree, first_root);
	double least =
		node ? tree->view->report.options->threshold / 100 * (double)node_wall(node) : 0;
	while (node) {
		bool is_shown = (double)node_wall(node) >= least;
		if (is_shown)
			TRY(vector_push(&tree->order, node));
		node->number = (uint32_t)tree->order.count;
		uint32_t next = is_shown ? node->first_child : 0;
		for (; !next && node; node = node_at(tree, node->key.parent))
			next = node->next;
		node = node_at(tree, next);
	}
	return NULL;
}

static struct error *print_tree(const struct timed_tree *tree)
{
	static const char *const titles[] = {"calls", "wall", "self", "CPU", "max"};
	struct report *report = &tree->view->report;
	struct grid grid DEINIT(grid_deinit) = {0};
	for (size_t i = 0; i < ARRAY_LENGTH(titles); i++)
		grid_add_number_column(&grid, titles[i]);
	grid_add_text_column(&grid, "image");
	grid_add_text_column(&grid, "function");
	vector_for_each(each, &tree->order) {
		const struct timed_node *node = *each;
		const struct probe *probe = &report->profile->probes.items[node->key.probe];
		const uint64_t times[] = {node_wall(node), node->sum.self, node_on_cpu(node),
					  node->sum.longest};
		grid_add(&grid, path_format("%s%s", node->is_inexact ? ">=" : "",
					    group_digits(node->sum.calls).text)
					.text);
		for (size_t i = 0; i < ARRAY_LENGTH(times); i++) {
			struct path time = path_format("%s%s", node->sum.jumps ? ">=" : "",
						       format_call_time(times[i]).text);
			grid_add(&grid, node->sum.timed ? time.text : "-");
		}
		const char *name = probe_name_label(report, probe);
		TRY_ALLOC(name);
		grid_add(&grid, probe_image_label(report, probe));
		grid_add(&grid,
			 pool_format(&report->strings, "%*s%s%s", 2 * (int)node->depth, "", name,
				     node->is_by_pointer ? "  (by pointer; not followed)" : ""));
	}
	return grid_print(&grid, report->options->no_header, report->out);
}

static void write_tree(const struct timed_tree *tree)
{
	struct report *report = &tree->view->report;
	struct row_writer writer = calls_rows(tree->view, "timed-tree");
	row_writer_add_columns(&writer, "node", "parent", "depth", "function", "image", "calls",
			       "wall_ns", "self_ns", "cpu_ns", "max_ns", "timed", "exact",
			       "by_pointer");
	row_writer_begin(&writer);
	vector_for_each(each, &tree->order) {
		const struct timed_node *node = *each, *parent = node_at(tree, node->key.parent);
		const struct probe *probe = &report->profile->probes.items[node->key.probe];
		const uint64_t times[] = {node_wall(node), node->sum.self, node_on_cpu(node),
					  node->sum.longest};
		row_writer_number(&writer, node->number);
		row_writer_number_or_empty(&writer, parent, parent ? parent->number : 0);
		row_writer_number(&writer, node->depth);
		row_writer_text(&writer, probe_name_label(report, probe));
		row_writer_text(&writer, probe_image_label(report, probe));
		row_writer_number(&writer, node->sum.calls);
		for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
			row_writer_number_or_empty(&writer, node->sum.timed, times[i]);
		row_writer_number(&writer, node->sum.timed);
		row_writer_flag(&writer, !node->is_inexact && !node->sum.jumps);
		row_writer_flag(&writer, node->is_by_pointer);
	}
	report_rows_end(&writer);
}

struct error *show_timed_tree(struct calls_view *view)
{
	struct timed_tree tree DEINIT(timed_tree_deinit) = {.view = view,
							    .paths = TABLE_OF(struct function_path),
							    .nodes = TABLE_OF(struct timed_node)};
	TRY(find_paths(&tree));
	TRY(find_ambiguous(&tree));
	TRY(add_timings(&tree));
	if (tree.has_lifted)
		cli_say("backtraces do not tell the calls that --if chose from those it dropped, so named functions are shown beside such callers; --callees without --stacks or --slowest nests them");
	TRY(order_nodes(&tree));
	if (view->report.options->format == FORMAT_TEXT)
		return print_tree(&tree);
	write_tree(&tree);
	return NULL;
}
