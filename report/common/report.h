/*
 * report/common holds what every view and export starts from: the query, the columns, labels and
 * caveats. It may load and select samples, and writes only messages to stderr.
 */
#ifndef OPLITE_REPORT_COMMON_REPORT_H
#define OPLITE_REPORT_COMMON_REPORT_H

#include "lib/cli/row_writer.h"
#include "report/select/grouping.h"

enum demangling {
	DEMANGLE_NONE,
	DEMANGLE_NORMAL,
	DEMANGLE_SMART
};
enum sort_key {
	SORT_SAMPLE,
	SORT_IMAGE,
	SORT_APP,
	SORT_SYMBOL,
	SORT_DEBUG,
	SORT_VMA,
	SORT_KEYS
};
enum branch_order {
	BRANCHES_BY_COUNT,
	BRANCHES_BY_MISPREDICTED,
	BRANCHES_BY_CYCLES
};
enum {
	MAX_BY_KEYS = 32
};

enum {
	NO_NUMBER = -1
};

/* A key's value is a number, a text or both. */
struct key_value {
	const char *text; /* interned by the profile or the report, or a constant */
	int64_t number;
};

struct report;

/* All that --by knows about one key. report/common/by_keys.c has the table of them. */
struct by_key {
	enum group_key key;
	bool needs_frames; /* its value depends on more of the innermost frame than the image */
	const char *name, *alias; /* a key with no name is only ever implied by another */
	const char *number_title, *text_title; /* NULL for a part that its values lack */
	/* NULL for a label, whose key is the name. */
	struct key_value (*value)(struct report *report, const struct sample_group *group);
	unsigned needs;  /* keys that the selection must keep apart */
	unsigned merges; /* keys whose columns it makes pointless */
};

struct view_options {
	enum output_format format;
	bool no_header, long_names, details, show_lines, show_addresses, accumulate, global_percent;
	bool merge_libraries, reverse;
	bool inclusive;         /* counts take in what was called */
	bool shows_call_values; /* in an export: optime's arguments and results, which may be secret
				 */
	bool callers;           /* the tree grows from the sampled functions to their callers */
	enum demangling demangling;
	enum branch_order branch_order;
	double threshold;
	enum sort_key sort[SORT_KEYS];
	uint64_t top;  /* rows under each module; 0 for all */
	uint64_t step; /* of --step; 0 if it was not given */
	struct by_key by[MAX_BY_KEYS];
	size_t by_count;
	const char *ratio;   /* "A/B", or NULL */
	const char *metrics; /* the definitions of --metric, or NULL */
};

struct report {
	const struct view_options *options;
	const struct profile *profile;
	const struct selection *selection;
	FILE *out;
	struct pool strings;
	VECTOR(struct cell) totals;           /* by column */
	size_t numerator, denominator;        /* the columns of --ratio */
	size_t hidden_columns;                /* at the end; they only feed the metrics */
	const struct report_metrics *metrics; /* may be NULL */
};

static inline size_t shown_columns(const struct report *report)
{
	return report->totals.count - report->hidden_columns;
}

/* It has no `out` yet. */
struct error *report_init(struct report *report, const struct view_options *options,
			  const struct selection *selection);
void report_deinit(struct report *report);

/* Whether any column's share of its whole reaches the threshold. */
bool reaches_threshold(const struct report *report, const struct cell *cells,
		       const struct cell *wholes);
bool row_reaches_threshold(const struct report *report, struct cell_row row,
			   const struct cell *wholes);

/* An error if -i and -e leave no sample, for an output that would then be of no use. */
struct error *check_symbol_lists(const struct selection *selection);

#endif
