#include "report/xml/view_xml.h"

#include "report/common/columns.h"
#include "report/xml/xml_header.h"
#include "report/xml/xml_tables.h"

/* Rows in the order, from `first` up to `end`. */
struct span {
	size_t first, end;
};

static void xml_view_deinit(struct xml_view *view)
{
	flat_rows_deinit(&view->flat);
	call_blocks_deinit(&view->blocks);
	vector_free(&view->classes);
	vector_free(&view->units);
	vector_free(&view->columns);
	vector_free(&view->sums);
	table_deinit(&view->symbols);
	vector_free(&view->details);
}

static bool has_calls(const struct xml_view *view)
{
	return view->rows == &view->blocks.rows;
}

static const struct symbol_row *row_at(const struct xml_view *view, size_t index)
{
	return view->rows->symbols.order.items[index];
}

static const struct cell *cells_of(const struct xml_view *view, const struct symbol_row *row)
{
	return grouping_cells(&view->rows->symbols, row);
}

static uint64_t count_of(const struct xml_view *view, const struct cell *cells)
{
	uint64_t count = 0;
	vector_for_each(column, &view->columns)
		count += cells[*column].count;
	return count;
}

/* A function with no samples of its own is there if it called or was called. */
static bool is_present(const struct xml_view *view, const struct symbol_row *row)
{
	for (size_t i = 0; has_calls(view) && i < row->detail_count; i++) {
		if (count_of(view, grouping_cells(&view->blocks.arcs,
						  call_block_arc(&view->blocks, row, i))))
			return true;
	}
	return count_of(view, cells_of(view, row));
}

static bool any_is_present(const struct xml_view *view, struct span span)
{
	while (span.first < span.end && !is_present(view, row_at(view, span.first)))
		span.first++;
	return span.first < span.end;
}

static void add_to_sums(struct xml_view *view, const struct cell *cells)
{
	vector_for_each(column, &view->columns)
		cell_add(&view->sums.items[xml_class_of(view, (size_t)*column)], cells[*column]);
}

/* Empties them too. Some elements must have a count, even if it is 0. */
static void write_sums(struct xml_view *view, bool needs_one)
{
	vector_for_each(column, &view->columns) {
		size_t class = xml_class_of(view, (size_t)*column);
		uint64_t count = cell_in_units(view->sums.items[class], view->units.items[*column]);
		needs_one &= !count;
		if (count)
			xml_write_count(view, class, count);
		view->sums.items[class] = (struct cell){0};
	}
	if (needs_one)
		xml_write_count(view, xml_class_of(view, (size_t)view->columns.items[0]), 0);
}

static void write_cells(struct xml_view *view, const struct cell *cells)
{
	add_to_sums(view, cells);
	write_sums(view, false);
}

static void write_span_counts(struct xml_view *view, struct span span, bool needs_one)
{
	for (size_t i = span.first; i < span.end; i++)
		add_to_sums(view, cells_of(view, row_at(view, i)));
	write_sums(view, needs_one);
}

static void open_named(const struct xml_view *view, const char *element, const char *name)
{
	fprintf(view->out, "<%s ", element);
	xml_attribute(view->out, "name", name);
	fputs(">\n", view->out);
}

/* Leaves the tag open for more attributes. */
static struct error *open_symbol(struct xml_view *view, const struct symbol_row *row,
				 struct xml_symbol **symbol)
{
	struct symbol_key key = {0, row->key.image, row->key.symbol};
	TRY_ALLOC(*symbol = table_upsert(&view->symbols, &key, NULL));
	(*symbol)->row = row;
	fprintf(view->out, "<symbol  idref=\"%u\"", table_index(&view->symbols, *symbol));
	return NULL;
}

static struct error *add_details(struct xml_view *view, const struct symbol_row *row,
				 struct xml_symbol *symbol)
{
	uint32_t first = symbol->details;
	for (size_t i = 0; i < row->detail_count; i++) {
		const struct detail_row *address =
			view->flat.details.order.items[row->first_detail + i];
		vector_for_each(column, &view->columns) {
			struct xml_detail detail = {table_index(&view->symbols, symbol),
						    symbol->details, (size_t)*column, address};
			if (!grouping_cells(&view->flat.details, address)[*column].count)
				continue;
			TRY(vector_push(&view->details, detail));
			symbol->details++;
		}
	}
	if (symbol->details > first)
		fprintf(view->out, " detaillo=\"%u\" detailhi=\"%u\"", first, symbol->details - 1);
	return NULL;
}

/* As in OProfile, within a module each caller and callee is in a module of its own. */
static struct error *write_arcs(struct xml_view *view, const struct symbol_row *row, bool callers,
				bool in_module)
{
	fputs(callers ? "<callers>\n" : "<callees>\n", view->out);
	for (size_t i = 0; i < row->detail_count; i++) {
		const struct arc_key *arc = call_block_arc(&view->blocks, row, i);
		const struct cell *cells = grouping_cells(&view->blocks.arcs, arc);
		if (arc->relation == FUNCTION || (arc->relation == CALLER) != callers ||
		    (arc->relation != SELF && !count_of(view, cells)))
			continue;
		const struct symbol_row *other = symbol_row_at(view->rows, arc->other);
		struct xml_symbol *symbol;
		if (in_module)
			open_named(view, "module", other->image);
		TRY(open_symbol(view, other, &symbol));
		fputs(arc->relation == SELF ? " self=\"true\">\n" : ">\n", view->out);
		write_cells(view, cells);
		fputs(in_module ? "</symbol>\n</module>\n" : "</symbol>\n", view->out);
	}
	fputs(callers ? "</callers>\n" : "</callees>\n", view->out);
	return NULL;
}

static struct error *write_symbols(struct xml_view *view, struct span span, bool in_module)
{
	write_span_counts(view, span, false);
	for (size_t i = span.first; i < span.end; i++) {
		const struct symbol_row *row = row_at(view, i);
		struct xml_symbol *symbol;
		if (!is_present(view, row))
			continue;
		TRY(open_symbol(view, row, &symbol));
		if (!has_calls(view))
			TRY(add_details(view, row, symbol));
		fputs(">\n", view->out);
		if (has_calls(view)) {
			TRY(write_arcs(view, row, true, in_module));
			TRY(write_arcs(view, row, false, in_module));
		}
		write_cells(view, cells_of(view, row));
		fputs("</symbol>\n", view->out);
	}
	return NULL;
}

/*
 * The rows from `first` on that are of one application, or of one image in it. Paths are interned.
 */
static struct span span_from(const struct xml_view *view, size_t first, bool of_image)
{
	struct span span = {first, first};
	while (span.end < view->rows->symbols.order.count &&
	       row_at(view, span.end)->app == row_at(view, first)->app &&
	       (!of_image || row_at(view, span.end)->image == row_at(view, first)->image))
		span.end++;
	return span;
}

static bool is_own_code(const struct xml_view *view, struct span span)
{
	return row_at(view, span.first)->app == row_at(view, span.first)->image;
}

static struct error *write_modules(struct xml_view *view, struct span all, bool with_own_code)
{
	for (struct span span = {0, all.first}; span.end < all.end;) {
		span = span_from(view, span.end, true);
		if (!any_is_present(view, span) || (is_own_code(view, span) && !with_own_code))
			continue;
		open_named(view, "module", row_at(view, span.first)->image);
		TRY(write_symbols(view, span, true));
		fputs("</module>\n", view->out);
	}
	return NULL;
}

static struct error *write_binaries(struct xml_view *view)
{
	for (size_t column = 0; column < view->report->totals.count; column++)
		TRY(vector_push(&view->columns, (int)column));
	for (struct span app = {0}; app.end < view->rows->symbols.order.count;) {
		app = span_from(view, app.end, false);
		open_named(view, "binary", row_at(view, app.first)->app);
		for (struct span span = {0, app.first}; span.end < app.end;) {
			span = span_from(view, span.end, true);
			if (is_own_code(view, span))
				TRY(write_symbols(view, span, false));
		}
		TRY(write_modules(view, app, false));
		fputs("</binary>\n", view->out);
	}
	return NULL;
}

static const struct column_key *key_of(const struct xml_view *view, int column)
{
	return &view->report->selection->columns.items[column].key;
}

static int compare_threads(const void *left, const void *right, void *context)
{
	int first = *(const int *)left, second = *(const int *)right;
	const struct column_key *a = key_of(context, first), *b = key_of(context, second);
	int order = COMPARE(a->pid, b->pid);
	order = order ? order : COMPARE(a->tid, b->tid);
	return order ? order : COMPARE(first, second);
}

/* Takes the columns from `first` on that are of one process, or of one thread. */
static struct error *take_columns(struct xml_view *view, const int_list *sorted, size_t first,
				  bool of_thread)
{
	const struct column_key *wanted = key_of(view, sorted->items[first]);
	view->columns.count = 0;
	for (size_t i = first; i < sorted->count; i++) {
		const struct column_key *key = key_of(view, sorted->items[i]);
		if (key->pid != wanted->pid || (of_thread && key->tid != wanted->tid))
			break;
		TRY(vector_push(&view->columns, sorted->items[i]));
	}
	return NULL;
}

/* A process that ran several programs is called after the one with the most samples. */
static const char *name_process(const struct xml_view *view)
{
	const char *name = NULL;
	uint64_t most = 0;
	for (struct span app = {0}; app.end < view->rows->symbols.order.count;) {
		app = span_from(view, app.end, false);
		uint64_t count = 0;
		for (size_t i = app.first; i < app.end; i++)
			count += count_of(view, cells_of(view, row_at(view, i)));
		if (count > most || (!name && any_is_present(view, app))) {
			most = count;
			name = row_at(view, app.first)->app;
		}
	}
	return name;
}

static struct error *write_process(struct xml_view *view, const int_list *sorted, struct span own,
				   const char *name)
{
	struct span all = {0, view->rows->symbols.order.count};
	fprintf(view->out, "<process  pid=\"%d\"", key_of(view, sorted->items[own.first])->pid);
	xml_attribute(view->out, "name", name);
	fputs(">\n", view->out);
	write_span_counts(view, all, true);
	for (size_t first = own.first; first < own.end; first += view->columns.count) {
		TRY(take_columns(view, sorted, first, true));
		if (!any_is_present(view, all))
			continue;
		fprintf(view->out, "<thread  tid=\"%d\">\n",
			key_of(view, sorted->items[first])->tid);
		write_span_counts(view, all, true);
		TRY(write_modules(view, all, true));
		fputs("</thread>\n", view->out);
	}
	fputs("</process>\n", view->out);
	return NULL;
}

static struct error *write_processes(struct xml_view *view)
{
	int_list sorted CLEANUP_VECTOR = {0};
	for (size_t column = 0; column < view->report->totals.count; column++)
		TRY(vector_push(&sorted, (int)column));
	vector_sort_with(&sorted, compare_threads, view);
	for (struct span own = {0}; own.end < sorted.count;) {
		TRY(take_columns(view, &sorted, own.end, false));
		own = (struct span){own.end, own.end + view->columns.count};
		const char *name = name_process(view);
		if (name)
			TRY(write_process(view, &sorted, own, name));
	}
	return NULL;
}

struct error *view_xml(struct report *report, const struct xml_request *request, bool with_calls)
{
	struct xml_view view DEINIT(xml_view_deinit) = {
		.report = report, .out = report->out, .symbols = TABLE_OF(struct xml_symbol)};
	view.rows = with_calls ? &view.blocks.rows : &view.flat.rows;
	TRY(with_calls ? call_blocks_build(&view.blocks, report)
		       : flat_rows_build(&view.flat, report));
	TRY(vector_extend_to(&view.sums, report->totals.count));
	TRY(xml_write_header(report, request, &view.classes, &view.units));
	TRY(report->selection->split & BY_THREAD ? write_processes(&view) : write_binaries(&view));
	TRY(xml_write_tables(&view, &request->query->finder));
	fputs("</profile>\n", view.out);
	return NULL;
}
