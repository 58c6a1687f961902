/*
 * Adds sample groups up into rows, by any key. Each row has a cell for each column of the report.
 */
#ifndef OPLITE_REPORT_SELECT_GROUPING_H
#define OPLITE_REPORT_SELECT_GROUPING_H

#include "report/select/cell_matrix.h"

struct grouping {
	struct table rows;
	size_t columns;
	struct cell_matrix cells;
	VECTOR(const void *) order; /* the rows, once sorted */
};

/* For a row type whose first member is named `key`. */
#define GROUPING_OF(type, selection)                                                               \
	((struct grouping){.rows = TABLE_OF(type),                                                 \
			   .columns = (selection)->columns.count,                                  \
			   .cells = CELL_MATRIX_OF(selection)})

void grouping_deinit(struct grouping *grouping);
/* Gives the row, which lasts until the next addition; NULL if out of memory. */
void *grouping_add(struct grouping *grouping, const void *key, const struct sample_group *group);
/* The same, with a cell for each column to add, or with NULL for none. */
void *grouping_add_cells(struct grouping *grouping, const void *key, const struct cell *cells);
/* The same with the row of a matrix, of which it reads only the columns in use. */
void *grouping_add_row(struct grouping *grouping, const void *key, struct cell_row cells);
/* These two last as long as cell_matrix_row says. */
struct cell_row grouping_row(const struct grouping *grouping, const void *row);
const struct cell *grouping_cells(const struct grouping *grouping, const void *row);
struct cell grouping_cell(const struct grouping *grouping, const void *row, size_t column);

typedef int row_comparison(const void *left, const void *right, const void *context);
struct error *grouping_sort(struct grouping *grouping, row_comparison *compare,
			    const void *context);
/* The hotter in the first column comes first. */
int grouping_compare_heat(const struct grouping *grouping, const void *left, const void *right);

#endif
