#include "report/xml/xml_scope.h"

void xml_scope_deinit(struct xml_scope *scope)
{
	vector_free(&scope->cells);
	vector_free(&scope->chosen);
}

struct error *xml_scope_add(struct xml_scope *scope, size_t position, struct cell_row used,
			    const struct grouping *amounts, const void *row)
{
	cell_row_for_each(column, used) {
		if (used.cells[column].count)
			TRY(vector_push(&scope->cells,
					(struct used_cell){(uint32_t)column, (uint32_t)position,
							   grouping_cell(amounts, row, column)}));
	}
	return NULL;
}

static int compare_columns(const void *left, const void *right)
{
	const struct used_cell *a = left, *b = right;
	return a->column != b->column ? COMPARE(a->column, b->column)
				      : COMPARE(a->position, b->position);
}

static int compare_positions(const void *left, const void *right)
{
	const struct used_cell *a = left, *b = right;
	return a->position != b->position ? COMPARE(a->position, b->position)
					  : COMPARE(a->column, b->column);
}

void xml_scope_sort(struct xml_scope *scope)
{
	vector_sort(&scope->cells, compare_columns);
	size_t kept = 0;
	vector_for_each(cell, &scope->cells) {
		if (!kept || compare_columns(cell, &scope->cells.items[kept - 1]))
			scope->cells.items[kept++] = *cell;
	}
	scope->cells.count = kept;
}

struct error *xml_scope_choose(struct xml_scope *scope, const int_list *columns)
{
	scope->chosen.count = 0;
	vector_for_each(each, columns) {
		uint32_t wanted = (uint32_t)*each;
		for (size_t i = vector_count_up_to(&scope->cells, column, wanted);
		     i && scope->cells.items[i - 1].column == wanted; i--)
			TRY(vector_push(&scope->chosen, scope->cells.items[i - 1]));
	}
	vector_sort(&scope->chosen, compare_positions);
	return NULL;
}

struct cell_span xml_scope_between(const struct xml_scope *scope, size_t first, size_t end)
{
	if (!scope->chosen.count || first == end)
		return (struct cell_span){0};
	size_t before = first ? vector_count_up_to(&scope->chosen, position, first - 1) : 0;
	size_t through = vector_count_up_to(&scope->chosen, position, end - 1);
	return (struct cell_span){scope->chosen.items + before, scope->chosen.items + through};
}

struct cell_span cell_span_take(struct cell_span *span)
{
	struct cell_span taken = {span->first, span->first};
	while (taken.end != span->end && taken.end->position == taken.first->position)
		taken.end++;
	span->first = taken.end;
	return taken;
}
