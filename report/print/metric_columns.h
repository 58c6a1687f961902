/* The columns of a report's metrics. Each of these does nothing if the report has none. */
#ifndef OPLITE_REPORT_PRINT_METRIC_COLUMNS_H
#define OPLITE_REPORT_PRINT_METRIC_COLUMNS_H

#include "report/print/layout.h"

void print_metrics_header(const struct report *report);

void line_metric_titles(struct line *line, const struct report *report);
void line_metrics(struct line *line, const struct report *report, const struct cell *cells);

/* Right-aligned, as in the image summary. Gives the width of the titles. */
size_t print_aligned_metric_titles(const struct report *report);
void print_aligned_metrics(const struct report *report, const struct cell *cells);

void add_metric_columns(struct row_writer *writer, const struct report *report);
void write_metrics(struct row_writer *writer, const struct report *report,
		   const struct cell *cells);

#endif
