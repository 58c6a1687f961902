#include "report/print/grid.h"

#include "lib/base/escape.h"

/* A longer name shifts the rest of its own line, and not every line. */
enum {
	WIDEST = 40
};

void grid_deinit(struct grid *grid)
{
	pool_deinit(&grid->strings);
	vector_free(&grid->cells);
}

void grid_add(struct grid *grid, const char *cell)
{
	const char *kept = cell ? pool_intern(&grid->strings, cell) : NULL;
	struct error *error CLEANUP(error_free) = vector_push(&grid->cells, kept);
	grid->failed |= !kept || error;
}

void grid_add_number_column(struct grid *grid, const char *title)
{
	grid->columns++;
	grid_add(grid, title);
}

void grid_add_text_column(struct grid *grid, const char *title)
{
	grid->is_left[grid->columns] = true;
	grid_add_number_column(grid, title);
}

struct error *grid_measure(struct grid *grid)
{
	TRY_ALLOC(!grid->failed);
	for (size_t i = 0; i < grid->cells.count; i++) {
		size_t width = visible_width(grid->cells.items[i]),
		       *widest = &grid->widths[i % grid->columns];
		*widest = width > *widest && width <= WIDEST ? width : *widest;
	}
	return NULL;
}

void grid_print_row(const struct grid *grid, size_t row, FILE *out)
{
	size_t padding = 0;
	for (size_t column = 0; column < grid->columns; column++) {
		const char *cell = grid->cells.items[row * grid->columns + column];
		size_t width = visible_width(cell),
		       spare = grid->widths[column] > width ? grid->widths[column] - width : 0;
		padding += grid->is_left[column] ? 0 : spare;
		if (*cell) {
			fprintf(out, "%*s", (int)padding, "");
			put_visible(out, cell);
			padding = 0;
		}
		padding += (grid->is_left[column] ? spare : 0) + 2;
	}
	fputc('\n', out);
}

struct error *grid_print(struct grid *grid, bool no_titles, FILE *out)
{
	TRY(grid_measure(grid));
	for (size_t row = no_titles; row < grid->cells.count / grid->columns; row++)
		grid_print_row(grid, row, out);
	return NULL;
}
