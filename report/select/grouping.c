#include "report/select/grouping.h"

void grouping_deinit(struct grouping *grouping)
{
	table_deinit(&grouping->rows);
	cell_matrix_deinit(&grouping->cells);
	vector_free(&grouping->order);
}

void *grouping_add_row(struct grouping *grouping, const void *key, struct cell_row cells)
{
	void *row = table_upsert(&grouping->rows, key, NULL);
	struct error *error CLEANUP(error_free) =
		cell_matrix_extend(&grouping->cells, grouping->rows.count, grouping->columns);
	if (row && !error)
		error = cell_matrix_add_row(&grouping->cells, table_index(&grouping->rows, row),
					    cells);
	return error ? NULL : row;
}

void *grouping_add_cells(struct grouping *grouping, const void *key, const struct cell *cells)
{
	return grouping_add_row(grouping, key,
				(struct cell_row){cells, NULL, cells ? grouping->columns : 0});
}

void *grouping_add(struct grouping *grouping, const void *key, const struct sample_group *group)
{
	void *row = grouping_add_cells(grouping, key, NULL);
	if (!row)
		return NULL;
	struct error *error CLEANUP(error_free) =
		cell_matrix_add(&grouping->cells, table_index(&grouping->rows, row),
				group->key.column, group->cell);
	return error ? NULL : row;
}

struct cell_row grouping_row(const struct grouping *grouping, const void *row)
{
	return cell_matrix_row(&grouping->cells, table_index(&grouping->rows, row));
}

const struct cell *grouping_cells(const struct grouping *grouping, const void *row)
{
	return grouping_row(grouping, row).cells;
}

struct cell grouping_cell(const struct grouping *grouping, const void *row, size_t column)
{
	return cell_matrix_get(&grouping->cells, table_index(&grouping->rows, row), column);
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
	uint64_t first = grouping_cell(grouping, left, 0).weight;
	uint64_t second = grouping_cell(grouping, right, 0).weight;
	return COMPARE(second, first);
}
