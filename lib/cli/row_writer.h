/* Rows of named values, written as CSV or as a JSON array of objects. */
#ifndef OPLITE_CLI_ROW_WRITER_H
#define OPLITE_CLI_ROW_WRITER_H

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

enum output_format {
	FORMAT_TEXT,
	FORMAT_CSV,
	FORMAT_JSON
};
struct error *parse_output_format(const char *text, enum output_format *format);

enum {
	SHEET_MAX_COLUMNS = 40
};

struct sheet {
	FILE *out;
	enum output_format format;
	bool no_titles;
	/* CSV holds one table, so several are written a cell to a line: part,row,field,value. */
	const char *part;
	const char *titles[SHEET_MAX_COLUMNS];
	size_t columns, column, rows;
};

/* Takes a NULL-ended list of column names. */
#define sheet_add_columns(sheet, ...)                                                              \
	sheet_add_column_list(sheet, (const char *const[]){__VA_ARGS__, NULL})
void sheet_add_column_list(struct sheet *sheet, const char *const *titles);
void sheet_begin(struct sheet *sheet);
/* Each of these writes the next cell; the last column ends its row. NULL is an empty cell. */
void sheet_text(struct sheet *sheet, const char *text);
void sheet_number(struct sheet *sheet, uint64_t number);
void sheet_number_or_empty(struct sheet *sheet, bool present, uint64_t number);
/* A pid, a CPU or the like: empty if it is negative, and so unknown. */
void sheet_id(struct sheet *sheet, int64_t id);
/* Empty if the value is not finite. */
void sheet_decimal(struct sheet *sheet, double value, int decimals);
void sheet_flag(struct sheet *sheet, bool flag);
/* As text: JSON's numbers cannot hold a kernel address. */
void sheet_hex(struct sheet *sheet, uint64_t number);
/* Leaves the remaining cells of a row empty. */
void sheet_end_row(struct sheet *sheet);
void sheet_end(struct sheet *sheet);

#endif
