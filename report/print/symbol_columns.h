/* The columns that name a function, in every view with a row for each. */
#ifndef OPLITE_REPORT_PRINT_SYMBOL_COLUMNS_H
#define OPLITE_REPORT_PRINT_SYMBOL_COLUMNS_H

#include "report/aggregate/symbol_rows.h"
#include "report/print/layout.h"

/* The titles that stand before those of the counts, and after them. */
void line_address_title(struct line *line, const struct symbol_rows *rows);
void line_name_titles(struct line *line, const struct symbol_rows *rows);
void symbol_rows_print_titles(const struct symbol_rows *rows);
void line_address(struct line *line, const struct symbol_rows *rows, uint64_t address);
/* What stands before a row's counts, and what stands after them and ends the line. */
void line_symbol_address(struct line *line, const struct symbol_rows *rows,
			 const struct symbol_row *row);
void line_symbol_names(struct line *line, const struct symbol_rows *rows,
		       const struct symbol_row *row, const char *name);

#define SYMBOL_COLUMNS "app", "image", "module", "symbol"
void write_symbol_names(struct row_writer *writer, const struct symbol_rows *rows,
			const struct symbol_row *row);

#endif
