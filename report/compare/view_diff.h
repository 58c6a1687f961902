/* opreport's views of two profiles. */
#ifndef OPLITE_REPORT_VIEW_DIFF_H
#define OPLITE_REPORT_VIEW_DIFF_H

#include "report/compare/diff_rows.h"

struct diff_report {
	const struct diff_request *request;
	const struct view_options *options;
	struct comparison comparison;
	struct diff_tree tree;
	FILE *out;
	struct text failure;   /* what grew by more than --fail-above allows, if anything */
	struct text obstacles; /* remarks: why --fail-above cannot decide, if it cannot */
};

static inline void diff_report_deinit(struct diff_report *diff)
{
	diff_tree_deinit(&diff->tree);
	comparison_deinit(&diff->comparison);
	text_deinit(&diff->failure);
	text_deinit(&diff->obstacles);
}

/* --diff */
struct error *view_diff(struct diff_report *diff);
/* --diff for a comparison of call timings. It opens and closes the query's output. */
struct error *view_timing_diff(struct diff_report *diff, const struct query *query);
/* OProfile's -l { OLD } { NEW } */
struct error *view_differential(struct diff_report *diff);

#endif
