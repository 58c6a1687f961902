/* ocount's reports: OProfile's table and brief lines, CSV and JSON. */
#ifndef OPLITE_DAEMON_COUNT_COUNT_OUTPUT_H
#define OPLITE_DAEMON_COUNT_COUNT_OUTPUT_H

#include "daemon/count/counters.h"
#include "lib/cli/row_writer.h"

#define FIGURE_COLUMNS                                                                             \
	"kind", "value", "unit", "running_percent", "runs", "stddev", "error_percent", "note"

/* Set the members before `labels` in a zeroed one. */
struct count_output {
	FILE *out;
	enum output_format format;
	bool brief, separate;
	bool has_figures;  /* so figure_output.h writes the reports */
	uint64_t interval; /* 0 for one report at the end */
	const struct target *target;
	const struct event_list *events;

	const char *labels[MAX_EVENTS];
	bool has_units;
	struct pool strings;
	struct row_writer writer;
};

struct error *count_output_begin(struct count_output *output);
/* Sorts the counts, which took `length` nanoseconds, and prints them. */
void count_output_report(struct count_output *output, count_list *counts, uint64_t length);
void count_output_end(struct count_output *output);
void count_output_deinit(struct count_output *output);

#endif
