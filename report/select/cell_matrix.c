#include "report/select/cell_matrix.h"

enum {
	BUFFERS = 3,
	NO_ROW = UINT32_MAX
};

struct sparse_cell {
	struct cell_place {
		uint32_t row, column;
	} key;
	uint32_t next; /* in its row: an index plus 1, or 0 */
	struct cell cell;
};

/* Only the cells that `used` lists are ever cleared, so a row costs what it holds. */
struct row_buffer {
	uint32_t row;
	uint64_t last_use;
	struct cell *cells;
	uint32_t *used;
	size_t count;
};

struct sparse_cells {
	struct table cells;
	id_list firsts; /* of each row, as `next` */
	struct row_buffer buffers[BUFFERS];
	uint64_t uses;
};

void cell_matrix_deinit(struct cell_matrix *matrix)
{
	vector_free(&matrix->dense);
	struct sparse_cells *sparse CLEANUP(free) = TAKE(matrix->sparse);
	if (!sparse)
		return;
	table_deinit(&sparse->cells);
	vector_free(&sparse->firsts);
	for (size_t i = 0; i < BUFFERS; i++) {
		free(sparse->buffers[i].cells);
		free(sparse->buffers[i].used);
	}
}

struct error *cell_matrix_extend(struct cell_matrix *matrix, size_t rows, size_t columns)
{
	matrix->columns = columns;
	if (!matrix->is_sparse)
		return vector_extend_to(&matrix->dense, rows * columns);
	if (!matrix->sparse) {
		TRY_ALLOC(matrix->sparse = calloc(1, sizeof(*matrix->sparse)));
		matrix->sparse->cells = TABLE_OF(struct sparse_cell);
		for (size_t i = 0; i < BUFFERS; i++) {
			struct row_buffer *buffer = &matrix->sparse->buffers[i];
			buffer->row = NO_ROW;
			TRY_ALLOC(buffer->cells = calloc(columns, sizeof(*buffer->cells)));
			TRY_ALLOC(buffer->used = calloc(columns, sizeof(*buffer->used)));
		}
	}
	return vector_extend_to(&matrix->sparse->firsts, rows);
}

struct error *cell_matrix_add(struct cell_matrix *matrix, size_t row, size_t column,
			      struct cell cell)
{
	struct sparse_cells *sparse = matrix->sparse;
	if (!sparse) {
		cell_add(&matrix->dense.items[row * matrix->columns + column], cell);
		return NULL;
	}
	if (!cell.count && !cell.weight)
		return NULL;
	bool is_new;
	struct sparse_cell *entry = table_upsert(
		&sparse->cells, &(struct cell_place){(uint32_t)row, (uint32_t)column}, &is_new);
	TRY_ALLOC(entry);
	if (is_new) {
		entry->next = sparse->firsts.items[row];
		sparse->firsts.items[row] = sparse->cells.count;
	}
	cell_add(&entry->cell, cell);
	for (size_t i = 0; i < BUFFERS; i++) {
		if (sparse->buffers[i].row == row)
			sparse->buffers[i].row = NO_ROW;
	}
	return NULL;
}

struct error *cell_matrix_add_row(struct cell_matrix *matrix, size_t row, struct cell_row cells)
{
	cell_row_for_each(column, cells)
		TRY(cell_matrix_add(matrix, row, column, cells.cells[column]));
	return NULL;
}

struct cell cell_matrix_get(const struct cell_matrix *matrix, size_t row, size_t column)
{
	if (!matrix->sparse)
		return matrix->dense.items[row * matrix->columns + column];
	const struct sparse_cell *entry = table_find(
		&matrix->sparse->cells, &(struct cell_place){(uint32_t)row, (uint32_t)column});
	return entry ? entry->cell : (struct cell){0};
}

static int compare_columns(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void spread_row(const struct sparse_cells *sparse, uint32_t row, struct row_buffer *buffer)
{
	while (buffer->count)
		buffer->cells[buffer->used[--buffer->count]] = (struct cell){0};
	for (uint32_t next = sparse->firsts.items[row]; next;) {
		const struct sparse_cell *entry = table_at(&sparse->cells, next - 1);
		buffer->cells[entry->key.column] = entry->cell;
		buffer->used[buffer->count++] = entry->key.column;
		next = entry->next;
	}
	qsort(buffer->used, buffer->count, sizeof(*buffer->used), compare_columns);
	buffer->row = row;
}

struct cell_row cell_matrix_row(const struct cell_matrix *matrix, size_t row)
{
	struct sparse_cells *sparse = matrix->sparse;
	if (!sparse)
		return (struct cell_row){&matrix->dense.items[row * matrix->columns], NULL,
					 matrix->columns};
	struct row_buffer *buffer = sparse->buffers;
	for (size_t i = 1; i < BUFFERS && buffer->row != row; i++) {
		struct row_buffer *other = &sparse->buffers[i];
		if (other->row == row || other->last_use < buffer->last_use)
			buffer = other;
	}
	if (buffer->row != row)
		spread_row(sparse, (uint32_t)row, buffer);
	buffer->last_use = ++sparse->uses;
	return (struct cell_row){buffer->cells, buffer->used, buffer->count};
}
