#include "report/select/grouping.h"

void grouping_deinit(struct grouping *grouping)
{
	table_deinit(&grouping->rows);
	vector_free(&grouping->cells);
	vector_free(&grouping->order);
}

void *grouping_add_cells(struct grouping *grouping, const void *key, const struct cell *cells)
{
	void *row = table_upsert(&grouping->rows, key, NULL);
	struct error *error CLEANUP(error_free) =
		vector_extend_to(&grouping->cells, grouping->rows.count * grouping->columns);
	if (!row || error)
		return NULL;
	size_t first = table_index(&grouping->rows, row) * grouping->columns;
	if (cells)
		cells_add(&grouping->cells.items[first], cells, grouping->columns);
	return row;
}

void *grouping_add(struct grouping *grouping, const void *key, const struct sample_group *group)
{
	void *row = grouping_add_cells(grouping, key, NULL);
	if (!row)
		return NULL;
	size_t first = table_index(&grouping->rows, row) * grouping->columns;
	cell_add(&grouping->cells.items[first + group->key.column], group->cell);
	return row;
}

const struct cell *grouping_cells(const struct grouping *grouping, const void *row)
{
	return &grouping->cells.items[table_index(&grouping->rows, row) * grouping->columns];
}

struct sorting {
	row_comparison *compare;
	const void *context;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;
	int order = sorting->compare(a, b, sorting->context);
	return order ? order : COMPARE(a, b);
}

struct error *grouping_sort(struct grouping *grouping, row_comparison *compare, const void *context)
{
	grouping->order.count = 0;
	for (size_t i = 0; i < grouping->rows.count; i++)
		TRY(vector_push(&grouping->order, table_at(&grouping->rows, i)));
	struct sorting sorting = {compare, context};
	vector_sort_with(&grouping->order, compare_rows, &sorting);
	return NULL;
}

int grouping_compare_heat(const struct grouping *grouping, const void *left, const void *right)
{
	return COMPARE(grouping_cells(grouping, right)->weight,
		       grouping_cells(grouping, left)->weight);
}
