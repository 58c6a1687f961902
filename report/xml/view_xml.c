#include "report/xml/view_xml.h"

#include "report/common/columns.h"
#include "report/xml/xml_header.h"
#include "report/xml/xml_tables.h"

/* Sorted columns, from `first` up to `end`. */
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
	xml_scope_deinit(&view->functions);
	xml_scope_deinit(&view->nested);
	vector_free(&view->sums);
	vector_free(&view->summed);
	vector_free(&view->class_ranks);
	table_deinit(&view->symbols);
	vector_free(&view->details);
}

static bool has_calls(const struct xml_view *view)
{
	return view->rows == &view->blocks.rows;
}

static const struct symbol_row *row_of(const struct xml_view *view, const struct used_cell *cell)
{
	return view->rows->symbols.order.items[cell->position];
}

/* A function with no samples of its own is there if it called or was called. */
static struct error *add_block(struct xml_view *view, size_t position, const struct symbol_row *row)
{
	const struct grouping *arcs = &view->blocks.arcs;
	size_t self = 0;
	while (self < row->detail_count &&
	       call_block_arc(&view->blocks, row, self)->relation != SELF)
		self++;
	for (size_t i = 0; i < row->detail_count; i++) {
		const struct arc_key *arc = call_block_arc(&view->blocks, row, i);
		struct cell_row used = grouping_row(arcs, arc);
		TRY(xml_scope_add(&view->functions, position, used, &view->rows->symbols, row));
		if (arc->relation != FUNCTION)
			TRY(xml_scope_add(&view->nested, row->first_detail + i, used, arcs, arc));
		if (self < row->detail_count)
			TRY(xml_scope_add(&view->nested, row->first_detail + self, used, arcs,
					  call_block_arc(&view->blocks, row, self)));
	}
	return NULL;
}

static struct error *find_scopes(struct xml_view *view)
{
	const struct grouping *symbols = &view->rows->symbols, *details = &view->flat.details;
	for (size_t i = 0; i < symbols->order.count; i++) {
		const struct symbol_row *row = symbols->order.items[i];
		TRY(has_calls(view) ? add_block(view, i, row)
				    : xml_scope_add(&view->functions, i, grouping_row(symbols, row),
						    symbols, row));
	}
	for (size_t i = 0; i < details->order.count; i++) {
		const void *row = details->order.items[i];
		TRY(xml_scope_add(&view->nested, i, grouping_row(details, row), details, row));
	}
	xml_scope_sort(&view->functions);
	xml_scope_sort(&view->nested);
	return NULL;
}

/* Gives the cells of all the functions that view->columns have. */
static struct error *choose_functions(struct xml_view *view, struct cell_span *all)
{
	TRY(vector_extend_to(&view->class_ranks, view->report->totals.count));
	for (size_t i = view->columns.count; i--;)
		view->class_ranks.items[xml_class_of(view, (size_t)view->columns.items[i])] =
			(int)i;
	TRY(xml_scope_choose(&view->functions, &view->columns));
	*all = xml_scope_between(&view->functions, 0, view->rows->symbols.order.count);
	return NULL;
}

static struct cell_span nested_cells(const struct xml_view *view, const struct symbol_row *row)
{
	return xml_scope_between(&view->nested, row->first_detail,
				 row->first_detail + row->detail_count);
}

static int compare_classes(const void *left, const void *right, void *context)
{
	const struct xml_view *view = context;
	int a = view->class_ranks.items[xml_class_of(view, (size_t) * (const int *)left)];
	int b = view->class_ranks.items[xml_class_of(view, (size_t) * (const int *)right)];
	return COMPARE(a, b);
}

/* A count for each class. Some elements must have one, even if it is 0. */
static struct error *write_counts(struct xml_view *view, struct cell_span span, bool needs_one)
{
	view->summed.count = 0;
	for (const struct used_cell *used = span.first; used != span.end; used++) {
		struct cell *sum = &view->sums.items[xml_class_of(view, used->column)];
		if (used->cell.count && !sum->count)
			TRY(vector_push(&view->summed, (int)used->column));
		cell_add(sum, used->cell);
	}
	vector_sort_with(&view->summed, compare_classes, view);
	vector_for_each(column, &view->summed) {
		size_t class = xml_class_of(view, (size_t)*column);
		xml_write_count(view, class,
				cell_in_units(view->sums.items[class], view->units.items[*column]));
		view->sums.items[class] = (struct cell){0};
	}
	if (needs_one && !view->summed.count)
		xml_write_count(view, xml_class_of(view, (size_t)view->columns.items[0]), 0);
	return NULL;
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
	struct cell_span span = nested_cells(view, row);
	for (const struct used_cell *used = span.first; used != span.end; used++) {
		struct xml_detail detail = {table_index(&view->symbols, symbol), symbol->details++,
					    used->column,
					    view->flat.details.order.items[used->position]};
		TRY(vector_push(&view->details, detail));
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
	for (struct cell_span left = nested_cells(view, row); left.first != left.end;) {
		struct cell_span cells = cell_span_take(&left);
		const struct arc_key *arc = view->blocks.arcs.order.items[cells.first->position];
		if ((arc->relation == CALLER) != callers)
			continue;
		const struct symbol_row *other = symbol_row_at(view->rows, arc->other);
		struct xml_symbol *symbol;
		if (in_module)
			open_named(view, "module", other->image);
		TRY(open_symbol(view, other, &symbol));
		fputs(arc->relation == SELF ? " self=\"true\">\n" : ">\n", view->out);
		TRY(write_counts(view, cells, false));
		fputs(in_module ? "</symbol>\n</module>\n" : "</symbol>\n", view->out);
	}
	fputs(callers ? "</callers>\n" : "</callees>\n", view->out);
	return NULL;
}

static struct error *write_symbols(struct xml_view *view, struct cell_span span, bool in_module)
{
	TRY(write_counts(view, span, false));
	while (span.first != span.end) {
		struct cell_span cells = cell_span_take(&span);
		const struct symbol_row *row = row_of(view, cells.first);
		struct xml_symbol *symbol;
		TRY(open_symbol(view, row, &symbol));
		if (!has_calls(view))
			TRY(add_details(view, row, symbol));
		fputs(">\n", view->out);
		if (has_calls(view)) {
			TRY(write_arcs(view, row, true, in_module));
			TRY(write_arcs(view, row, false, in_module));
		}
		TRY(write_counts(view, cells, false));
		fputs("</symbol>\n", view->out);
	}
	return NULL;
}

/* Takes the cells of one application, or of one image in it, off the front. Paths are interned. */
static struct cell_span take_part(const struct xml_view *view, struct cell_span *left,
				  bool of_image)
{
	const struct symbol_row *first = row_of(view, left->first);
	struct cell_span part = {left->first, left->first};
	while (part.end != left->end && row_of(view, part.end)->app == first->app &&
	       (!of_image || row_of(view, part.end)->image == first->image))
		part.end++;
	left->first = part.end;
	return part;
}

static bool is_own_code(const struct xml_view *view, struct cell_span span)
{
	return row_of(view, span.first)->app == row_of(view, span.first)->image;
}

static struct error *write_modules(struct xml_view *view, struct cell_span all, bool with_own_code)
{
	while (all.first != all.end) {
		struct cell_span span = take_part(view, &all, true);
		if (is_own_code(view, span) && !with_own_code)
			continue;
		open_named(view, "module", row_of(view, span.first)->image);
		TRY(write_symbols(view, span, true));
		fputs("</module>\n", view->out);
	}
	return NULL;
}

static struct error *write_binaries(struct xml_view *view)
{
	for (size_t column = 0; column < view->report->totals.count; column++)
		TRY(vector_push(&view->columns, (int)column));
	struct cell_span all;
	TRY(choose_functions(view, &all));
	TRY(xml_scope_choose(&view->nested, &view->columns));
	while (all.first != all.end) {
		struct cell_span app = take_part(view, &all, false);
		open_named(view, "binary", row_of(view, app.first)->app);
		for (struct cell_span left = app; left.first != left.end;) {
			struct cell_span span = take_part(view, &left, true);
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
static const char *name_process(const struct xml_view *view, struct cell_span all)
{
	const char *name = NULL;
	uint64_t most = 0;
	while (all.first != all.end) {
		struct cell_span app = take_part(view, &all, false);
		uint64_t count = 0;
		for (const struct used_cell *used = app.first; used != app.end; used++)
			count += used->cell.count;
		if (count > most || !name) {
			most = count;
			name = row_of(view, app.first)->app;
		}
	}
	return name;
}

static struct error *write_process(struct xml_view *view, const int_list *sorted, struct span own)
{
	struct cell_span all;
	TRY(choose_functions(view, &all));
	if (all.first == all.end)
		return NULL;
	fprintf(view->out, "<process  pid=\"%d\"", key_of(view, sorted->items[own.first])->pid);
	xml_attribute(view->out, "name", name_process(view, all));
	fputs(">\n", view->out);
	TRY(write_counts(view, all, true));
	for (size_t first = own.first; first < own.end; first += view->columns.count) {
		TRY(take_columns(view, sorted, first, true));
		TRY(choose_functions(view, &all));
		if (all.first == all.end)
			continue;
		TRY(xml_scope_choose(&view->nested, &view->columns));
		fprintf(view->out, "<thread  tid=\"%d\">\n",
			key_of(view, sorted->items[first])->tid);
		TRY(write_counts(view, all, true));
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
		TRY(write_process(view, &sorted, own));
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
	TRY(find_scopes(&view));
	TRY(vector_extend_to(&view.sums, report->totals.count));
	TRY(xml_write_header(report, request, &view.classes, &view.units));
	TRY(report->selection->split & BY_THREAD ? write_processes(&view) : write_binaries(&view));
	TRY(xml_write_tables(&view, &request->query->finder));
	fputs("</profile>\n", view.out);
	return NULL;
}
