/* -l and -d: a row for each function, and under it for each address. */
#include "report/aggregate/flat_rows.h"
#include "report/common/labels.h"
#include "report/print/report_rows.h"
#include "report/print/symbol_columns.h"
#include "report/views/views.h"

struct symbol_view {
	struct report *report;
	struct flat_rows flat;
	VECTOR(struct cell) sums, detail_sums;
};

static void symbol_view_deinit(struct symbol_view *view)
{
	flat_rows_deinit(&view->flat);
	vector_free(&view->sums);
	vector_free(&view->detail_sums);
}

static struct error *print_details(struct symbol_view *view, const struct symbol_row *row)
{
	struct report *report = view->report;
	const struct cell *wholes = report->totals.items;
	if (!report->options->global_percent) {
		wholes = grouping_cells(&view->flat.rows.symbols, row);
		view->detail_sums.count = 0;
	}
	TRY(vector_extend_to(&view->detail_sums, report->totals.count));
	for (size_t i = 0; i < row->detail_count; i++) {
		const struct detail_row *detail =
			view->flat.details.order.items[row->first_detail + i];
		struct line line = {report->out, 2};
		line_address(&line, &view->flat.rows, detail->key.address);
		line_counts(&line, report, grouping_cells(&view->flat.details, detail), wholes,
			    view->detail_sums.items);
		if (report->options->show_lines) {
			const char *location = line_label(report, detail->file, detail->line);
			TRY_ALLOC(location);
			line_cell(&line, location, 0);
		}
		line_end(&line);
	}
	return NULL;
}

static struct error *print_rows(struct symbol_view *view)
{
	struct report *report = view->report;
	symbol_rows_print_titles(&view->flat.rows);
	TRY(vector_extend_to(&view->sums, report->totals.count));
	vector_for_each(item, &view->flat.rows.symbols.order) {
		const struct symbol_row *row = *item;
		struct line line = {report->out, 0};
		line_symbol_address(&line, &view->flat.rows, row);
		line_counts(&line, report, grouping_cells(&view->flat.rows.symbols, row),
			    report->totals.items, view->sums.items);
		line_symbol_names(&line, &view->flat.rows, row, row->name);
		TRY(print_details(view, row));
	}
	return NULL;
}

static void write_row(const struct symbol_view *view, struct row_writer *writer,
		      const struct symbol_row *row, struct cell_row cells,
		      const struct detail_row *detail)
{
	const struct report *report = view->report;
	cell_row_for_each(column, cells) {
		if (!report_rows_counts(report, writer, cells.cells, report->totals.items, column))
			continue;
		write_symbol_names(writer, &view->flat.rows, row);
		row_writer_text(writer, detail->key.section);
		row_writer_hex(writer, detail->key.address);
		row_writer_text(writer, file_label(report, detail->file));
		row_writer_number_or_empty(writer, detail->file, (uint32_t)detail->line);
		row_writer_text(writer, report->profile->symbols.items[row->key.symbol].aliases);
	}
}

static void write_rows(const struct symbol_view *view)
{
	const struct report *report = view->report;
	struct row_writer writer = report_rows(report);
	row_writer_add_columns(&writer, SYMBOL_COLUMNS, "section", "address", "file", "line",
			       "aliases");
	report_rows_begin(report, &writer, report->options->details ? "details" : "symbols");
	vector_for_each(item, &view->flat.rows.symbols.order) {
		const struct symbol_row *row = *item;
		const struct symbol *symbol = &report->profile->symbols.items[row->key.symbol];
		struct detail_row start = {
			{symbol->section, row->address, 0}, symbol->file, symbol->line};
		if (!report->options->details)
			write_row(view, &writer, row, grouping_row(&view->flat.rows.symbols, row),
				  &start);
		for (size_t i = 0; i < row->detail_count; i++) {
			const struct detail_row *detail =
				view->flat.details.order.items[row->first_detail + i];
			write_row(view, &writer, row, grouping_row(&view->flat.details, detail),
				  detail);
		}
	}
	report_rows_end(&writer);
}

struct error *view_symbols(struct report *report)
{
	struct symbol_view view DEINIT(symbol_view_deinit) = {.report = report};
	TRY(flat_rows_build(&view.flat, report));
	if (report->options->format == FORMAT_TEXT)
		return print_rows(&view);
	write_rows(&view);
	return NULL;
}
