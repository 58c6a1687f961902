/*
 * Which changes in call timings are more than chance. The calls of one run share its conditions, so
 * the unit of evidence is the run, and not the call. doc/comparing.md explains the test.
 */
#ifndef OPLITE_REPORT_COMPARE_TIMING_NOISE_H
#define OPLITE_REPORT_COMPARE_TIMING_NOISE_H

#include "report/compare/timing_match.h"

enum timing_measure {
	MEASURE_CALLS,
	MEASURE_MEDIAN,
	MEASURE_P99,
	TIMING_MEASURES
};
extern const char *const timing_measure_names[];

enum {
	FEWEST_REPEATS = 3 /* runs on each side, from which their spread is the noise */
};

/* Changes are natural logarithms of new over old. */
struct timing_change {
	double values[SIDES]; /* calls in a run, or nanoseconds; NAN if that side has none */
	double measured, net; /* `net` is without the machine's speed; NAN if it is not tested */
	double noise;         /* one standard deviation */
	double allowance;     /* how much of `net` the runs' conditions could explain */
	unsigned degrees;     /* of freedom of `noise`, if it is from repeated runs; else 0 */
	bool needs_repeats;   /* only runs in turn can prove it, whatever its size */
	bool is_marked;
};

struct timing_diff_row {
	const struct timed_function *function;
	struct timing_change changes[TIMING_MEASURES];
};

struct timing_test {
	VECTOR(struct timing_diff_row) rows; /* the chosen functions, the longest first */
	size_t runs[SIDES], tests;
	bool alternates; /* the sides were recorded in turn, and so met the same conditions */
	bool has_steady;
	double speed; /* the steady functions' change */
	double drift; /* in percent: the limit that is in force */
};

static inline void timing_test_deinit(struct timing_test *test)
{
	vector_free(&test->rows);
}

/* Start from a zeroed one. */
struct error *timing_test_make(struct timing_test *test, const struct timing_match *match,
			       const struct comparison_options *options);
/* The two-sided p-value of a difference, given the noise of this change. */
double timing_chance(const struct timing_change *change, double difference);
/* Whether chance is unlikely to give any row of the report such a difference. */
bool timing_is_beyond_noise(const struct timing_test *test, const struct timing_change *change,
			    double difference);

#endif
