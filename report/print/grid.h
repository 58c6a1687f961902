/* A text table whose columns are as wide as their cells. */
#ifndef OPLITE_REPORT_PRINT_GRID_H
#define OPLITE_REPORT_PRINT_GRID_H

#include "lib/base/pool.h"
#include "lib/base/vector.h"

enum {
	MAX_GRID_COLUMNS = 32
};

/* A zeroed one is empty. A failed allocation is remembered until it is measured. */
struct grid {
	struct pool strings;
	string_list cells; /* the titles are row 0 */
	size_t columns;
	bool is_left[MAX_GRID_COLUMNS];
	size_t widths[MAX_GRID_COLUMNS];
	bool failed;
};

void grid_deinit(struct grid *grid);
/* All of the columns come before any cell. */
void grid_add_number_column(struct grid *grid, const char *title);
void grid_add_text_column(struct grid *grid, const char *title);
void grid_add(struct grid *grid, const char *cell);
/* Call it after the last cell. */
struct error *grid_measure(struct grid *grid);
void grid_print_row(const struct grid *grid, size_t row, FILE *out);
/* Measures it, and prints every row. */
struct error *grid_print(struct grid *grid, bool no_titles, FILE *out);

#endif
