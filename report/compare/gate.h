/* When --fail-above cannot vouch for a comparison, though it found no growth. */
#ifndef OPLITE_REPORT_GATE_H
#define OPLITE_REPORT_GATE_H

#include "report/compare/diff_rows.h"

/*
 * These add their reason, if they have one, to `reasons`, as cli_remark does. `limit` is that of
 * --fail-above.
 */

/* The two sides' commands ended differently, or a recording is unfinished. */
void gate_check_commands(const struct comparison *comparison, struct text *reasons);
/* The two sides' calls were chosen by different conditions of --if, or probed at different costs.
 */
void gate_check_conditions(const struct comparison *comparison, struct text *reasons);
/* The two sides did not do the same work, or the new side's was not all recorded. */
struct error *gate_check_runs(const struct comparison *comparison, double limit,
			      struct text *reasons);
/*
 * Even the largest row lacks the samples to show such a growth, or a row that seems to have it
 * does.
 */
void gate_check_power(const struct diff_rows *rows, const struct diff_request *request,
		      const char *event, struct text *reasons);
/*
 * Growth past the limit was taken for a slower machine, which more work in every function also
 * looks like. If `judges_total` is false, one of the rows must have grown too.
 */
void gate_check_drift(const struct diff_rows *rows, const struct diff_request *request,
		      const char *event, bool judges_total, struct text *reasons);
/* After comparison_load has failed: whether that was for want of samples. */
bool gate_check_emptiness(const struct comparison *comparison, double limit, struct text *reasons);

#endif
