/* --fail-above for call timings. */
#ifndef OPLITE_REPORT_COMPARE_TIMING_GATE_H
#define OPLITE_REPORT_COMPARE_TIMING_GATE_H

#include "report/compare/timing_noise.h"
#include "report/compare/view_diff.h"

/* Fills in the report's failure and obstacles. */
struct error *timing_gate_judge(struct diff_report *diff, const struct timing_test *test);

#endif
