/*
 * report/timings groups and prints the call timings that optime recorded. It reads only the loaded
 * profile.
 */
#ifndef OPLITE_REPORT_CALLS_H
#define OPLITE_REPORT_CALLS_H

#include "report/common/query.h"
#include "report/timings/timing_rows.h"

struct calls_request {
	bool is_wanted, shows_deepest_stack;
	bool as_trace, with_histogram;
	bool as_slowest; /* which is a kind of trace */
	enum call_detail detail;
	bool as_tree;
	unsigned keys; /* of enum group_key */
};

enum call_option {
	CALL_OPTION_CALLS,
	CALL_OPTION_CALLERS,
	CALL_OPTION_STACKS,
	CALL_OPTION_DEEPEST_STACK,
	CALL_OPTION_LINES,
	CALL_OPTION_HISTOGRAM,
	CALL_OPTION_SLOWEST,
	CALL_OPTION_TRACE,
};

/* Rows for a table of options, with ids from `first` on. */
/* clang-format off */
#define CALL_OPTIONS(first) \
	{.help = "Calls, as " OPTIME " recorded them (--by thread, process, app, cpu, cgroup or host)"}, \
	{(first) + CALL_OPTION_CALLS, "calls", NULL, "count and times of each function"}, \
	{(first) + CALL_OPTION_CALLERS, "callers", NULL, "... for each call site"}, \
	{(first) + CALL_OPTION_STACKS, "stacks", NULL, "... for each backtrace"}, \
	{(first) + CALL_OPTION_LINES, "lines", NULL, "... for each source line"}, \
	{(first) + CALL_OPTION_HISTOGRAM, "histogram", NULL, "... with the distribution of the times"}, \
	{(first) + CALL_OPTION_DEEPEST_STACK, "deepest-stack", NULL, "the kernel stack that used the most bytes"}, \
	{(first) + CALL_OPTION_SLOWEST, "slowest", NULL, "the slowest calls, with what happened in each"}, \
	{(first) + CALL_OPTION_TRACE, "trace", NULL, "each call, nested, for each thread; takes --stacks"}
/* clang-format on */

struct error *calls_on_option(struct calls_request *request, enum call_option option);
/* Prints the view, and then warns of all that makes it less than exact. */
struct error *show_calls(const struct query *query, const struct calls_request *request,
			 const struct profile *profile);

/* deepest_stack.c */
struct error *show_deepest_stack(const struct query *query, const struct calls_request *request,
				 const struct profile *profile);

/* What the views share. */
struct calls_view {
	struct report report; /* it has no selection */
	const struct calls_request *request;
	const struct selection_options *selected;
	struct timing_rows rows;
	enum call_detail detail;
};

void calls_view_deinit(struct calls_view *view);

/* calls_table.c */
struct error *print_calls(struct calls_view *view);
enum {
	CALLERS_INDENT = 8
};
/* A line for each frame above the function's own. */
struct error *print_callers(struct report *report, row_id stack, int indent);
/* calls_rows.c */
struct error *write_call_stack(struct report *report, struct row_writer *writer, row_id stack);
struct row_writer calls_rows(const struct calls_view *view, const char *name);

struct error *write_calls(struct calls_view *view);
struct error *write_histograms(struct calls_view *view);
/* calls_tree.c */
struct error *show_timed_tree(struct calls_view *view);
/* calls_histogram.c */
struct error *print_histogram(const struct timing_row *row, FILE *out);
/* calls_trace.c */
struct error *show_trace(struct calls_view *view);
/* calls_slowest.c */
struct error *show_slowest(struct calls_view *view);
/* calls_warnings.c */
void warn_of_calls(struct calls_view *view);
/* The same without the cost of probing, as cli_remark adds them. */
void list_call_warnings(struct calls_view *view, struct text *warnings);
/* Only those of labels that had too many values, and that the view selects or groups by. */
void warn_of_labels(const struct calls_view *view);

/* calls_labels.c. A NULL label means out of memory. */
const struct probe *timing_row_probe(const struct calls_view *view, const struct timing_row *row);
const char *probe_name_label(struct report *report, const struct probe *probe);
/* Without the types of its parameters. */
const char *probe_short_label(struct report *report, const struct probe *probe);
const char *probe_image_label(const struct report *report, const struct probe *probe);
const char *caller_label(struct report *report, row_id frame);
/* "file.c:12", or else the address. */
const char *site_label(struct report *report, const struct timing_row *row);
/* Where a function or line is in its source. */
const char *source_label(struct report *report, const struct probe *probe);

enum {
	FIXED_KEY_CELLS = 7,
	MAX_KEY_CELLS = FIXED_KEY_CELLS + MAX_CALL_LABELS
};
struct key_cells {
	struct key_cell {
		const char *title, *text; /* the text may be NULL */
		bool is_number;
		int32_t number;
	} items[MAX_KEY_CELLS];
	size_t count;
};
/* The cells that --by adds to a row. A zeroed row will do for their titles. */
struct key_cells timing_row_keys(const struct calls_view *view, const struct timing_row *row);

/* Wall, self and CPU time in all; then the least, median, 99th percentile and most of one call. */
enum {
	CPU_TIME = 2,
	TOTAL_TIMES = 3,
	CALL_TIMES = 7
};
void timing_row_times(const struct calls_view *view, const struct timing_row *row,
		      uint64_t times[CALL_TIMES]);
bool timing_row_has_time(const struct calls_view *view, const struct timing_row *row, size_t time);
bool timing_row_is_hidden(const struct calls_view *view, const struct timing_row *row);

#endif
