/* --inclusive: a row for each function, with all that it calls and then on its own. */
#include "report/aggregate/call_tree.h"
#include "report/print/report_rows.h"
#include "report/print/symbol_columns.h"
#include "report/views/views.h"

struct inclusive_view {
	struct symbol_rows rows; /* their cells are the totals */
	struct call_tree tree;
	struct cell_matrix selves;
};

static void inclusive_view_deinit(struct inclusive_view *view)
{
	symbol_rows_deinit(&view->rows);
	call_tree_deinit(&view->tree);
	cell_matrix_deinit(&view->selves);
}

static const struct cell *self_of(const struct inclusive_view *view, const struct symbol_row *row)
{
	return cell_matrix_row(&view->selves, table_index(&view->rows.symbols.rows, row)).cells;
}

/* Only a function's outermost call adds to its total, so that recursion counts once. */
static struct error *add_up(struct inclusive_view *view)
{
	struct grouping *symbols = &view->rows.symbols;
	uint32_t *open_calls CLEANUP(free) =
		calloc((size_t)symbols->rows.count + 1, sizeof(uint32_t));
	TRY_ALLOC(open_calls);
	TRY(cell_matrix_extend(&view->selves, symbols->rows.count, symbols->columns));
	TRY(call_tree_link(&view->tree, NULL, NULL));
	for (struct call_walk walk = {0}; call_tree_step(&view->tree, &walk);) {
		const struct call_node *node = call_node_at(&view->tree, walk.node);
		if (!node->depth)
			continue;
		if (walk.leaving) {
			open_calls[node->key.function]--;
			continue;
		}
		struct symbol_row *row = symbol_row_at(&view->rows, node->key.function);
		if (!row->depth || node->depth < row->depth)
			row->depth = node->depth;
		TRY(cell_matrix_add_row(&view->selves, node->key.function,
					call_self_row(&view->tree, walk.node)));
		if (!open_calls[node->key.function]++)
			TRY_ALLOC(grouping_add_row(symbols, &row->key,
						   call_total_row(&view->tree, walk.node)));
	}
	return NULL;
}

static void print_rows(const struct inclusive_view *view)
{
	const struct report *report = view->rows.report;
	symbol_rows_print_titles(&view->rows);
	vector_for_each(item, &view->rows.symbols.order) {
		const struct symbol_row *row = *item;
		struct line line = {report->out, 0};
		line_symbol_address(&line, &view->rows, row);
		line_counts(&line, report, grouping_cells(&view->rows.symbols, row),
			    report->totals.items, NULL);
		line_self(&line, report, self_of(view, row));
		line_symbol_names(&line, &view->rows, row, row->name);
	}
}

static void write_rows(const struct inclusive_view *view)
{
	const struct report *report = view->rows.report;
	struct row_writer writer = report_rows(report);
	report_rows_add_self(&writer);
	row_writer_add_columns(&writer, SYMBOL_COLUMNS);
	report_rows_begin(report, &writer, "inclusive");
	vector_for_each(row, &view->rows.symbols.order) {
		struct cell_row cells = grouping_row(&view->rows.symbols, *row);
		cell_row_for_each(column, cells) {
			if (!report_rows_counts(report, &writer, cells.cells, report->totals.items,
						column))
				continue;
			report_rows_self(report, &writer, self_of(view, *row), column);
			write_symbol_names(&writer, &view->rows, *row);
		}
	}
	report_rows_end(&writer);
}

struct error *view_inclusive(struct report *report)
{
	struct inclusive_view view DEINIT(inclusive_view_deinit) = {
		.rows = symbol_rows_of(report),
		.tree = CALL_TREE_OF(report->selection),
		.selves = CELL_MATRIX_OF(report->selection)};
	TRY(call_tree_of_rows(&view.tree, &view.rows, false));
	TRY(add_up(&view));
	TRY(symbol_rows_sort(&view.rows));
	symbol_rows_choose(&view.rows);
	if (report->options->format == FORMAT_TEXT)
		print_rows(&view);
	else
		write_rows(&view);
	return NULL;
}
