/* What the views share as CSV or JSON. */
#ifndef OPLITE_REPORT_PRINT_REPORT_ROWS_H
#define OPLITE_REPORT_PRINT_REPORT_ROWS_H

#include "report/common/report.h"

/* A writer with no columns yet, in the format that the options ask for. */
static inline struct row_writer plain_rows(const struct view_options *options, FILE *out)
{
	return (struct row_writer){
		.out = out, .format = options->format, .no_titles = options->no_header};
}

/*
 * The row writer gets a row for each cell that has samples: the counts come first, then the view's
 * own columns.
 */
struct row_writer report_rows(const struct report *report);
void report_rows_begin(const struct report *report, struct row_writer *writer, const char *view);
void report_rows_cell(const struct report *report, struct row_writer *writer,
		      const struct cell *cells, const struct cell *wholes, size_t column);
/* The same, but gives false, and writes nothing, for a cell with no samples. */
bool report_rows_counts(const struct report *report, struct row_writer *writer,
			const struct cell *cells, const struct cell *wholes, size_t column);
void report_rows_add_self(struct row_writer *writer);
void report_rows_self(const struct report *report, struct row_writer *writer,
		      const struct cell *cells, size_t column);
/* For JSON: a comma, and the member "scope". */
void write_scope_member(const struct report *report);
void report_rows_end(struct row_writer *writer);

/* One row for each event. `part` is as in struct row_writer. */
void write_events_rows(const struct report *report, const char *part);

#endif
