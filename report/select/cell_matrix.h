/*
 * A cell for each row and column. With a column for each thread or CPU, most cells are empty, so a
 * sparse matrix stores only the others.
 */
#ifndef OPLITE_REPORT_SELECT_CELL_MATRIX_H
#define OPLITE_REPORT_SELECT_CELL_MATRIX_H

#include "report/select/selection.h"

/* A zeroed one is dense and empty. */
struct cell_matrix {
	bool is_sparse;
	size_t columns;
	VECTOR(struct cell) dense;
	struct sparse_cells *sparse;
};

/* Up to this many columns, whole rows take no more room than a hash table's entries do. */
enum {
	MAX_DENSE_COLUMNS = 4
};
#define CELL_MATRIX_OF(selection)                                                                  \
	((struct cell_matrix){.is_sparse = (selection)->split &&                                   \
					   (selection)->columns.count > MAX_DENSE_COLUMNS})

struct cell_row {
	const struct cell *cells; /* one for each column */
	const uint32_t *used;     /* in order, the columns that may have samples; NULL if all may */
	size_t count;             /* of those */
};

#define cell_row_for_each(column, row)                                                             \
	for (size_t column##_place = 0, (column);                                                  \
	     column##_place < (row).count &&                                                       \
	     ((column) = (row).used ? (row).used[column##_place] : column##_place, true);          \
	     column##_place++)

void cell_matrix_deinit(struct cell_matrix *matrix);
/* Makes it at least this long, with empty rows. The number of columns must never change. */
struct error *cell_matrix_extend(struct cell_matrix *matrix, size_t rows, size_t columns);
struct error *cell_matrix_add(struct cell_matrix *matrix, size_t row, size_t column,
			      struct cell cell);
struct error *cell_matrix_add_row(struct cell_matrix *matrix, size_t row, struct cell_row cells);
struct cell cell_matrix_get(const struct cell_matrix *matrix, size_t row, size_t column);
/*
 * A dense row lasts until the matrix grows. A sparse one is spread out in a buffer, and lasts while
 * at most two other rows of that matrix are read.
 */
struct cell_row cell_matrix_row(const struct cell_matrix *matrix, size_t row);

#endif
