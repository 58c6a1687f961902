/* -c: OProfile's blocks, each a function between its callers and its callees. */
#include "report/aggregate/call_blocks.h"
#include "report/common/labels.h"
#include "report/print/report_rows.h"
#include "report/print/symbol_columns.h"
#include "report/views/views.h"

enum {
	RULE_WIDTH = 79
};

static const char *const relation_names[] = {"caller", "function", "callee"};

struct graph_view {
	struct report *report;
	struct call_blocks blocks;
	struct cell_matrix wholes; /* two rows for each block: its callers, and its callees */
	struct row_writer writer;
};

static void graph_view_deinit(struct graph_view *view)
{
	call_blocks_deinit(&view->blocks);
	cell_matrix_deinit(&view->wholes);
}

static size_t side_of(const struct arc_key *arc)
{
	return 2 * (size_t)arc->owner + (arc->relation != CALLER);
}

static const struct cell *wholes_of(const struct graph_view *view, const struct arc_key *arc)
{
	return arc->relation == FUNCTION || view->report->options->global_percent
		       ? view->report->totals.items
		       : cell_matrix_row(&view->wholes, side_of(arc)).cells;
}

static struct error *print_arc(struct graph_view *view, const struct arc_key *arc)
{
	const struct symbol_row *row = symbol_row_at(&view->blocks.rows, arc->other);
	struct text name DEINIT(text_deinit) = {0};
	text_add(&name, "%s%s", row->name, arc->relation == SELF ? " [self]" : "");
	struct line line = {view->report->out, arc->relation == FUNCTION ? 0 : 2};
	line_symbol_address(&line, &view->blocks.rows, row);
	line_counts(&line, view->report, grouping_cells(&view->blocks.arcs, arc),
		    wholes_of(view, arc), NULL);
	line_symbol_names(&line, &view->blocks.rows, row, text_string(&name));
	return text_check(&name);
}

/* A function has a row for each event, but only for the threads or CPUs that ran it. */
static struct cell_row columns_of(const struct graph_view *view, const struct arc_key *arc)
{
	/* Its callees' whole takes in its own samples. */
	return arc->relation == FUNCTION ? cell_matrix_row(&view->wholes, side_of(arc))
					 : grouping_row(&view->blocks.arcs, arc);
}

static void write_arc(struct graph_view *view, const struct arc_key *arc)
{
	if (arc->relation == SELF)
		return;
	const struct symbol_row *other = symbol_row_at(&view->blocks.rows, arc->other);
	const struct cell *cells = grouping_cells(&view->blocks.arcs, arc);
	struct cell_row used = columns_of(view, arc);
	cell_row_for_each(column, used) {
		if (!used.cells[column].count &&
		    (arc->relation != FUNCTION || view->report->selection->split))
			continue;
		report_rows_cell(view->report, &view->writer, cells, wholes_of(view, arc), column);
		write_symbol_names(&view->writer, &view->blocks.rows,
				   symbol_row_at(&view->blocks.rows, arc->owner));
		row_writer_text(&view->writer, relation_names[arc->relation]);
		row_writer_text(&view->writer,
				arc->relation == FUNCTION
					? NULL
					: image_label(view->report, other->key.image));
		row_writer_text(&view->writer, arc->relation == FUNCTION ? NULL : other->name);
	}
}

static struct error *show_block(struct graph_view *view, const struct symbol_row *row)
{
	for (size_t i = 0; i < row->detail_count; i++) {
		const struct arc_key *arc = call_block_arc(&view->blocks, row, i);
		if (arc->relation != FUNCTION)
			TRY(cell_matrix_add_row(&view->wholes, side_of(arc),
						grouping_row(&view->blocks.arcs, arc)));
	}
	bool as_text = view->report->options->format == FORMAT_TEXT;
	for (size_t i = 0; i < row->detail_count; i++) {
		if (as_text)
			TRY(print_arc(view, call_block_arc(&view->blocks, row, i)));
		else
			write_arc(view, call_block_arc(&view->blocks, row, i));
	}
	if (as_text)
		print_rule(view->report->out, RULE_WIDTH);
	return NULL;
}

struct error *view_callgraph(struct report *report)
{
	struct graph_view view DEINIT(graph_view_deinit) = {
		.report = report,
		.wholes = CELL_MATRIX_OF(report->selection),
		.writer = report_rows(report),
	};
	TRY(call_blocks_build(&view.blocks, report));
	TRY(cell_matrix_extend(&view.wholes, 2 * (size_t)view.blocks.rows.symbols.rows.count,
			       report->totals.count));

	row_writer_add_columns(&view.writer, SYMBOL_COLUMNS, "relation", "other_image",
			       "other_symbol");
	if (report->options->format != FORMAT_TEXT) {
		report_rows_begin(report, &view.writer, "callgraph");
	} else if (!report->options->no_header) {
		symbol_rows_print_titles(&view.blocks.rows);
		print_rule(report->out, RULE_WIDTH);
	}
	vector_for_each(row, &view.blocks.rows.symbols.order)
		TRY(show_block(&view, *row));
	report_rows_end(&view.writer);
	return NULL;
}
