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
	ROW_WRITER_MAX_COLUMNS = 128
};

struct row_writer {
	FILE *out;
	enum output_format format;
	bool no_titles;
	/* CSV holds one table, so several are written a cell to a line: part,row,field,value. */
	const char *part;
	const char *titles[ROW_WRITER_MAX_COLUMNS];
	size_t columns, column, rows;
};

/* Takes a NULL-ended list of column names. */
#define row_writer_add_columns(writer, ...)                                                        \
	row_writer_add_column_list(writer, (const char *const[]){__VA_ARGS__, NULL})
void row_writer_add_column_list(struct row_writer *writer, const char *const *titles);
void row_writer_begin(struct row_writer *writer);
/* Each of these writes the next cell; the last column ends its row. NULL is an empty cell. */
void row_writer_text(struct row_writer *writer, const char *text);
void row_writer_number(struct row_writer *writer, uint64_t number);
void row_writer_signed(struct row_writer *writer, int64_t number);
void row_writer_number_or_empty(struct row_writer *writer, bool present, uint64_t number);
/* A pid, a CPU or the like: empty if it is negative, and so unknown. */
void row_writer_id(struct row_writer *writer, int64_t id);
/* Empty if the value is not finite. */
void row_writer_decimal(struct row_writer *writer, double value, int decimals);
void row_writer_flag(struct row_writer *writer, bool flag);
/* As text: JSON's numbers cannot hold a kernel address. */
void row_writer_hex(struct row_writer *writer, uint64_t number);
/* Leaves the remaining cells of a row empty. */
void row_writer_end_row(struct row_writer *writer);
void row_writer_end(struct row_writer *writer);

#endif
