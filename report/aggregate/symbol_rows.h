/* A row for each function, with the order and the columns that all such views share. */
#ifndef OPLITE_REPORT_SYMBOL_ROWS_H
#define OPLITE_REPORT_SYMBOL_ROWS_H

#include "lib/base/text.h"
#include "report/common/report.h"
#include "report/load/function_key.h"

struct symbol_row {
	struct symbol_key key;
	const char *name, *location, *image, *app, *file;
	int32_t line;
	uint64_t address;
	uint32_t depth;                    /* of its outermost call, in a view of totals */
	size_t first_detail, detail_count; /* the view's own rows that belong under this one */
};

struct symbol_rows {
	struct report *report;
	struct grouping symbols;
	bool shows_image, shows_app, has_wide_addresses;
};

struct symbol_rows symbol_rows_of(struct report *report);
void symbol_rows_deinit(struct symbol_rows *rows);
/* Gives a row the labels and the address of a function. */
struct error *symbol_row_describe(struct symbol_row *row, struct report *report,
				  struct symbol_key key);
/* Finds or adds the row of a frame's function. */
struct error *symbol_rows_find(struct symbol_rows *rows, row_id app, const struct frame *frame,
			       uint32_t *index);

static inline struct symbol_row *symbol_row_at(const struct symbol_rows *rows, uint32_t index)
{
	return table_at(&rows->symbols.rows, index);
}

struct error *symbol_rows_sort(struct symbol_rows *rows);
/* Takes the rows that are not wanted out of the order, and adds the columns that the rest need. */
void symbol_rows_choose(struct symbol_rows *rows);
/* Adds the columns that a row needs. */
void symbol_rows_make_room(struct symbol_rows *rows, const struct symbol_row *row);

#endif
