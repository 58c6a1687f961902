/* What the views share as CSV or JSON. */
#ifndef OPLITE_REPORT_PRINT_REPORT_ROWS_H
#define OPLITE_REPORT_PRINT_REPORT_ROWS_H

#include "report/common/report.h"

/* A sheet has a row for each cell that has samples: the counts come first, then the view's own
 * columns. */
struct sheet report_sheet(const struct report *report);
void report_sheet_begin(const struct report *report, struct sheet *sheet, const char *view);
void report_sheet_cell(const struct report *report, struct sheet *sheet, const struct cell *cells,
		       const struct cell *wholes, size_t column);
/* The same, but gives false, and writes nothing, for a cell with no samples. */
bool report_sheet_counts(const struct report *report, struct sheet *sheet, const struct cell *cells,
			 const struct cell *wholes, size_t column);
void report_sheet_add_self(struct sheet *sheet);
void report_sheet_self(const struct report *report, struct sheet *sheet, const struct cell *cells,
		       size_t column);
/* For JSON: a comma, and the member "scope". */
void write_scope_member(const struct report *report);
void report_sheet_end(struct sheet *sheet);

/* One row for each event. `part` is as in struct sheet. */
void write_events_sheet(const struct report *report, const char *part);

#endif
