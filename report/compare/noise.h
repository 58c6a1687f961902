/* Which changes between two profiles are more than chance. doc/comparing.md explains the test. */
#ifndef OPLITE_REPORT_NOISE_H
#define OPLITE_REPORT_NOISE_H

#include "report/compare/diff_tree.h"

struct noise_test {
	double tolerance, drift; /* as factors, such as 1.05 */
	size_t rows; /* how many are tested at once: count those that pass noise_can_tell */
	size_t functions, events;
	struct change whole;
	/* The functions that kept their proportions, and so show the machine's speed. */
	struct change steady;
	bool has_steady;
	struct change rival; /* see noise_rival */
	/* The variance that the functions' changes have beyond that of sampling. */
	double scatter;
	double least_scatter; /* its lower confidence bound: few samples can feign scatter */
	bool has_waits;
	bool is_one_function; /* so there are no proportions to go by */
};

/* For one of the tree's events. `rows` starts as the number of its functions. */
struct error *noise_test_make(const struct diff_tree *tree, size_t event,
			      struct noise_limits limits, struct noise_test *test);
/* Whether it has enough samples to be tested at all. */
bool noise_can_tell(const struct change *change);
bool noise_is_exceeded(const struct noise_test *test, const struct change *change);
/* Whether it grew by more than the factor, and beyond sampling noise, if the speed was constant. */
bool noise_grew_as_measured(const struct noise_test *test, const struct change *change,
			    double factor);
/* The z-score from which a row is marked, after the Bonferroni correction. */
double noise_critical_score(const struct noise_test *test);
/* The z-score of a row's net growth; 0 if it did not grow, or by too little ever to be marked. */
double noise_growth_score(const struct noise_test *test, const struct change *row);
/* The chance that an unchanged row of this size grows by the factor, with at least this z-score. */
double noise_chance_of_growth(const struct noise_test *test, const struct change *row,
			      double factor, double score);
/*
 * How many times its samples a row needs for a growth by the factor to be marked as often as not.
 * Both sides must have samples. Scatter is left out, because more samples do not lessen it.
 */
double noise_shortfall(const struct noise_test *test, const struct change *row, double factor);
/* If "those got faster" could as well be "the others got slower": the test that says the latter. */
bool noise_rival(const struct noise_test *test, struct noise_test *rival);
/* The change as it would be if both runs had had the old one's speed. */
struct change noise_net_change(const struct noise_test *test, const struct change *change);

/* In percent of the old weight; not finite if there was none. */
double change_percent(const struct change *change);
/* The standard deviation that sampling and scatter give that; NAN with too few samples. */
double noise_percent(const struct noise_test *test, const struct change *change);

#endif
