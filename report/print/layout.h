/*
 * report/print lays out what views share: OProfile's text columns and header, and rows of CSV or
 * JSON. It writes to the report's stream and chooses no samples.
 *
 * These are the pieces of every text table.
 */
#ifndef OPLITE_REPORT_PRINT_LAYOUT_H
#define OPLITE_REPORT_PRINT_LAYOUT_H

#include "lib/base/text.h"
#include "report/common/report.h"

/* A line of left-aligned cells. Padding waits for the next cell, so no line ends in blanks. */
struct line {
	FILE *out;
	size_t padding;
};

void line_cell(struct line *line, const char *text, size_t width);
void line_end(struct line *line);

struct short_text format_percent(double percent);
/*
 * Samples or times, and percent, for each column; then the ratio. `sums` holds the running totals
 * of -a, and may be NULL in a view without them.
 */
void line_count_titles(struct line *line, const struct report *report);
void line_counts(struct line *line, const struct report *report, const struct cell *cells,
		 const struct cell *wholes, struct cell *sums);
/* One event's part of a differential profile. */
struct differential_cell {
	uint64_t count, running_count;
	double percent, running_percent;
	double change; /* of the share, in percent of it; infinite if the row is new, or is gone */
};
void line_differential_titles(struct line *line, const struct view_options *options);
void line_differential(struct line *line, const struct view_options *options,
		       const struct differential_cell *cell);
/* As line_counts, but right-aligned as in the image summary. */
void print_aligned_counts(const struct report *report, const struct cell *cells,
			  const struct cell *wholes);
void print_aligned_titles(const struct report *report, const char *indent);
/* Beside a total: the part of it that was in the function itself. */
void line_self_titles(struct line *line, const struct report *report);
void line_self(struct line *line, const struct report *report, const struct cell *cells);
void print_rule(FILE *out, size_t width);

#endif
