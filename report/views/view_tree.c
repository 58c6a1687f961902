/* --tree: each application's calls from the top down, or from the sampled functions up. */
#include "lib/cli/cli.h"
#include "report/aggregate/call_tree.h"
#include "report/common/labels.h"
#include "report/print/report_rows.h"
#include "report/print/symbol_columns.h"
#include "report/views/views.h"

/* A cursor that walks one node's samples from the leaf towards the root. */
struct climber {
	uint32_t origin, at; /* in the tree of calls */
	uint32_t reached;    /* in the tree of callers */
};

struct tree_view {
	struct report *report;
	struct symbol_rows rows;
	struct call_tree calls, callers;
	struct call_tree *shown;
	VECTOR(struct climber) climbers;
	struct row_writer writer;
};

static void tree_view_deinit(struct tree_view *view)
{
	symbol_rows_deinit(&view->rows);
	call_tree_deinit(&view->calls);
	call_tree_deinit(&view->callers);
	vector_free(&view->climbers);
}

static bool is_hot(const struct tree_view *view, uint32_t node)
{
	return row_reaches_threshold(view->report, call_total_row(view->shown, node),
				     view->report->totals.items);
}

static bool has_samples(struct cell_row row)
{
	cell_row_for_each(column, row) {
		if (row.cells[column].count)
			return true;
	}
	return false;
}

/* With a focus, samples start at its outermost call, which then has those of its callees too. */
static struct error *build_from_focus(struct tree_view *view)
{
	struct selection cut = *view->report->selection;
	struct table groups DEINIT(table_deinit) = TABLE_OF(struct sample_group);
	selection_for_each(group, &cut) {
		struct sample_group_key key = group->key;
		key.stack = cut.focus_calls.items[key.stack];
		struct sample_group *moved = table_upsert(&groups, &key, NULL);
		TRY_ALLOC(moved);
		cell_add(&moved->cell, group->cell);
	}
	cut.groups = groups;
	return call_tree_build(&view->calls, &cut, false, call_tree_find_row, &view->rows);
}

static struct error *climb_to(struct tree_view *view, struct climber *climber, uint32_t function)
{
	TRY(call_tree_add(&view->callers, climber->reached, function, &climber->reached));
	return cell_matrix_add_row(&view->callers.totals, climber->reached,
				   call_self_row(&view->calls, climber->origin));
}

static struct error *start_climbers(struct tree_view *view)
{
	const struct call_tree *calls = &view->calls;
	for (uint32_t node = 1; node < calls->nodes.rows.count; node++) {
		if (!has_samples(call_self_row(calls, node)))
			continue;
		struct climber climber = {node, node, 0};
		TRY(climb_to(view, &climber,
			     symbol_row_at(&view->rows, call_node_at(calls, node)->key.function)
				     ->key.app));
		TRY(vector_push(&view->climbers, climber));
	}
	return NULL;
}

/* A level at a time, so that a branch ends as soon as it falls below the threshold. */
static struct error *build_callers(struct tree_view *view)
{
	if (view->report->selection->options->focus)
		TRY(build_from_focus(view));
	else
		TRY(call_tree_of_rows(&view->calls, &view->rows, false));
	TRY(start_climbers(view));
	VECTOR(bool) are_hot CLEANUP_VECTOR = {0};
	TRY(vector_push(&are_hot, true)); /* node 0 */
	for (size_t depth = 0; view->climbers.count && depth <= MAX_SHOWN_DEPTH; depth++) {
		vector_for_each(climber, &view->climbers) {
			const struct call_node *node = call_node_at(&view->calls, climber->at);
			TRY(climb_to(view, climber, node->key.function));
			climber->at = node->key.parent;
		}
		/* Many climbers reach one node, and judging it reads all of its columns. */
		for (uint32_t node = (uint32_t)are_hot.count; node < view->callers.nodes.rows.count;
		     node++)
			TRY(vector_push(&are_hot, is_hot(view, node)));
		size_t kept = 0;
		vector_for_each(climber, &view->climbers) {
			if (call_node_at(&view->calls, climber->at)->depth &&
			    are_hot.items[climber->reached])
				view->climbers.items[kept++] = *climber;
		}
		view->climbers.count = kept;
	}
	return NULL;
}

static const char *name_of(const struct tree_view *view, const struct call_node *node)
{
	if (node->depth)
		return symbol_row_at(&view->rows, node->key.function)->name;
	return node->key.function ? app_label(view->report, node->key.function) : "[all]";
}

static int compare_nodes(const void *left, const void *right, const void *context)
{
	const struct tree_view *view = context;
	const struct table *nodes = &view->shown->nodes.rows;
	uint64_t first = cell_matrix_get(&view->shown->totals, table_index(nodes, left), 0).weight;
	uint64_t second =
		cell_matrix_get(&view->shown->totals, table_index(nodes, right), 0).weight;
	int order = COMPARE(second, first);
	order = order ? order : strcmp(name_of(view, left), name_of(view, right));
	return view->report->options->reverse ? -order : order;
}

static void print_titles(const struct report *report)
{
	struct line line = {report->out, 0};
	line_count_titles(&line, report);
	if (!report->options->callers)
		line_self_titles(&line, report);
	line_cell(&line,
		  report->options->callers ? "application, function and its callers"
					   : "application and its calls",
		  0);
	line_end(&line);
}

static void print_node(const struct tree_view *view, uint32_t index)
{
	const struct report *report = view->report;
	const struct call_node *node = call_node_at(view->shown, index);
	struct line line = {report->out, 0};
	line_counts(&line, report, call_total(view->shown, index), report->totals.items, NULL);
	if (!report->options->callers)
		line_self(&line, report, call_self(view->shown, index));
	line.padding += 2 * (size_t)node->depth;
	line_cell(&line, name_of(view, node), 0);
	line_end(&line);
}

static void write_node(struct tree_view *view, uint32_t index)
{
	const struct report *report = view->report;
	const struct call_node *node = call_node_at(view->shown, index);
	struct row_writer *writer = &view->writer;
	struct cell_row total = call_total_row(view->shown, index);
	cell_row_for_each(column, total) {
		if (!report_rows_counts(report, writer, total.cells, report->totals.items, column))
			continue;
		if (!report->options->callers)
			report_rows_self(report, writer, call_self(view->shown, index), column);
		row_writer_number(writer, index);
		row_writer_number_or_empty(writer, node->depth, node->key.parent);
		row_writer_number(writer, node->depth);
		if (node->depth) {
			write_symbol_names(writer, &view->rows,
					   symbol_row_at(&view->rows, node->key.function));
			continue;
		}
		row_writer_text(writer, node->key.function ? name_of(view, node) : NULL);
		row_writer_end_row(writer);
	}
}

static void show_nodes(struct tree_view *view)
{
	bool is_too_deep = false;
	for (struct call_walk walk = {0}; call_tree_step(view->shown, &walk);) {
		if (walk.leaving)
			continue;
		if (!is_hot(view, walk.node))
			walk.leaving = true;
		else if (call_node_at(view->shown, walk.node)->depth > MAX_SHOWN_DEPTH)
			walk.leaving = is_too_deep = true;
		else if (view->report->options->format == FORMAT_TEXT)
			print_node(view, walk.node);
		else
			write_node(view, walk.node);
	}
	if (is_too_deep)
		cli_say("the tree is shown to a depth of %d, and goes on", MAX_SHOWN_DEPTH);
}

struct error *view_tree(struct report *report)
{
	struct tree_view view DEINIT(tree_view_deinit) = {
		.report = report,
		.rows = symbol_rows_of(report),
		.calls = CALL_TREE_OF(report->selection),
		.callers = CALL_TREE_OF(report->selection),
		.writer = report_rows(report),
	};
	bool callers = report->options->callers;
	view.shown = callers ? &view.callers : &view.calls;
	TRY(callers ? build_callers(&view) : call_tree_of_rows(&view.calls, &view.rows, true));
	TRY(call_tree_link(view.shown, compare_nodes, &view));

	if (!callers)
		report_rows_add_self(&view.writer);
	row_writer_add_columns(&view.writer, "node", "parent", "depth", SYMBOL_COLUMNS);
	if (report->options->format != FORMAT_TEXT)
		report_rows_begin(report, &view.writer, callers ? "tree-callers" : "tree");
	else if (!report->options->no_header)
		print_titles(report);
	show_nodes(&view);
	report_rows_end(&view.writer);
	return NULL;
}
