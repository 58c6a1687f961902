#include "report/compare/noise.h"

#include <math.h>

/*
 * The family-wise error rate of a report. A Bonferroni correction divides it among the rows and
 * events.
 */
#define FALSE_MARK_CHANCE 0.01
/*
 * The percent by which a shared machine's speed may drift. If one function is the whole profile,
 * drift cannot be told from a change of code, so less is allowed.
 */
#define DEFAULT_DRIFT 50.0
#define ONE_FUNCTION_DRIFT 5.0
/*
 * A quiet machine's drift. As a prior, it favours the functions that changed least as the steady
 * ones.
 */
#define USUAL_DRIFT 0.02
/* Two thirds of normal deviates are within this. */
#define TWO_THIRDS_WITHIN 0.967
/* Over the root of the number of deviates, the standard error of that quantile. */
#define QUANTILE_ERROR 0.94
/* In standard deviations. */
#define CLEAR_MISFIT 3.5
/*
 * The log-likelihood penalty for misfits. With it, four functions that grew by 20% together outvote
 * one that did not change.
 */
#define MISFIT_COST 5.0
/* A smaller part of the whole cannot show the machine's speed. */
#define SMALLEST_STEADY 0.03
/* Beside a function with this part of the whole, the rest may be too small to show the speed. */
#define DOMINANT_SHARE 0.8
/* The standard deviation of a ratio that would show a change of 20% beyond doubt. */
#define PRECISE_RATIO 0.036
/* A row counts as at least this part of the whole: interrupts and switches vary with the load. */
#define SMALLEST_ROW 0.1

enum {
	FEWEST_SAMPLES = 10,
	MAX_SEEDS = 32,
	/* Scatter is measured on the hottest functions, if enough have this many samples a side. */
	SCATTER_SAMPLES = 50,
	FEWEST_SCATTERED = 10,
	MOST_SCATTERED = 64
};

double change_percent(const struct change *change)
{
	double old = change->sides[OLD].weight, new = change->sides[NEW].weight;
	return old > 0 ? 100 * (new - old) / old : INFINITY;
}

static double ratio_of(const struct change *change)
{
	return change->sides[NEW].weight / change->sides[OLD].weight;
}

static bool is_in_both(const struct change *change)
{
	return change->sides[OLD].weight > 0 && change->sides[NEW].weight > 0;
}

/* The variance of log(new / old), by the delta method. */
static double ratio_variance(const struct change *change)
{
	const struct amount *old = &change->sides[OLD], *new = &change->sides[NEW];
	return old->variance / (old->weight * old->weight) +
	       new->variance / (new->weight *new->weight);
}

double noise_percent(const struct noise_test *test, const struct change *change)
{
	return is_in_both(change) && noise_can_tell(change)
		       ? 100 * sqrt(ratio_variance(change) + test->scatter)
		       : NAN;
}

bool noise_can_tell(const struct change *change)
{
	return change->sides[OLD].samples + change->sides[NEW].samples >= FEWEST_SAMPLES;
}

static bool is_precise(const struct change *change)
{
	return is_in_both(change) && ratio_variance(change) < PRECISE_RATIO * PRECISE_RATIO;
}

static struct change without(struct change whole, const struct change *part)
{
	for (enum side side = OLD; side < SIDES; side++) {
		struct amount *rest = &whole.sides[side];
		rest->samples -= part->sides[side].samples;
		rest->weight = rest->samples ? rest->weight - part->sides[side].weight : 0;
		rest->variance = rest->samples ? rest->variance - part->sides[side].variance : 0;
	}
	return whole;
}

static double mean_weight(const struct amount *amount)
{
	return amount->samples && amount->weight > 0 ? amount->weight / (double)amount->samples : 1;
}

/*
 * The effective weight of one sample. A side with none borrows the other's, scaled by the two
 * rates.
 */
static double sample_size(const struct noise_test *test, const struct change *change,
			  enum side side)
{
	const struct amount *own = &change->sides[side], *other = &change->sides[!side];
	if (own->weight > 0)
		return own->variance / own->weight;
	return other->variance / other->weight * mean_weight(&test->whole.sides[side]) /
	       mean_weight(&test->whole.sides[!side]);
}

static double log_likelihood(double seen, double expected)
{
	return seen > 0 ? seen * log(seen / expected) : 0;
}

/*
 * By how many standard deviations new / old is above `ratio`, which has a variance of its own.
 * Given their sum, two Poisson counts are one binomial; this is the root of its likelihood ratio,
 * which unlike the usual approximation holds for few samples and for very different rates.
 */
static double deviations(const struct noise_test *test, const struct change *change, double ratio,
			 double variance)
{
	double old_size = sample_size(test, change, OLD), new_size = sample_size(test, change, NEW);
	double new = change->sides[NEW].weight / new_size;
	double both = change->sides[OLD].weight / old_size + new;
	double chance = ratio * old_size / (ratio * old_size + new_size), expected = both * chance;
	double excess = copysign(fmax(fabs(new - expected) - 0.5, 0), new - expected);
	double statistic = 2 * (log_likelihood(expected + excess, expected) +
				log_likelihood(both - expected - excess, both - expected));
	double widening = 1 + variance * expected * (1 - chance);
	return copysign(sqrt(fmax(statistic, 0) / widening), excess);
}

static bool is_unlikely(const struct noise_test *test, double deviations)
{
	double tests = (double)(test->rows + 1) * (double)test->events;
	return deviations > 0 && erfc(deviations / M_SQRT2) * tests < FALSE_MARK_CHANCE;
}

static double speed_of(const struct noise_test *test)
{
	return test->has_steady ? ratio_of(&test->steady) : 1;
}

struct change noise_net_change(const struct noise_test *test, const struct change *change)
{
	struct change net = *change;
	net.sides[NEW].weight /= speed_of(test);
	net.sides[NEW].variance /= speed_of(test) * speed_of(test);
	return net;
}

/* +1 if it is above `ratio` by more than the tolerance, -1 if below, and otherwise 0. */
static int direction_from(const struct noise_test *test, const struct change *change, double ratio)
{
	double expected = change->sides[OLD].weight * ratio, new = change->sides[NEW].weight;
	double least = (test->tolerance - 1) * SMALLEST_ROW * test->whole.sides[OLD].weight * ratio;
	if (!noise_can_tell(change) || fabs(new - expected) < least)
		return 0;
	return (new > expected * test->tolerance) - (new * test->tolerance < expected);
}

static bool is_nearly_all(const struct noise_test *test, const struct change *change,
			  enum side side)
{
	return change->sides[side].weight > (1 - SMALLEST_STEADY) * test->whole.sides[side].weight;
}

/* The new / old that an unchanged row may have, on the side of `direction`. */
static double null_ratio(const struct noise_test *test, int direction)
{
	return test->has_steady ? speed_of(test) : pow(test->drift, direction);
}

static double null_variance(const struct noise_test *test)
{
	return test->scatter + (test->has_steady ? ratio_variance(&test->steady) : 0);
}

bool noise_is_exceeded(const struct noise_test *test, const struct change *change)
{
	int direction = direction_from(test, change, speed_of(test));
	if (!direction)
		return false;
	double ratio = null_ratio(test, direction), variance = null_variance(test);
	if (!is_nearly_all(test, change, OLD) || !is_nearly_all(test, change, NEW))
		return is_unlikely(test, direction * deviations(test, change, ratio, variance));
	/* The total has one verdict in every view. Its steady part cannot differ from itself. */
	struct noise_test of_functions = *test;
	of_functions.rows = test->functions;
	struct change rest = test->has_steady ? without(test->whole, &test->steady) : test->whole;
	return noise_can_tell(&rest) &&
	       is_unlikely(&of_functions, direction * deviations(test, &rest, ratio, variance));
}

bool noise_grew_as_measured(const struct noise_test *test, const struct change *change,
			    double factor)
{
	return direction_from(test, change, 1) > 0 &&
	       change->sides[NEW].weight > factor * change->sides[OLD].weight &&
	       is_unlikely(test, deviations(test, change, 1, 0));
}

double noise_critical_score(const struct noise_test *test)
{
	double low = 0, high = 10;
	while (high - low > 0.01)
		*(is_unlikely(test, (low + high) / 2) ? &high : &low) = (low + high) / 2;
	return high;
}

double noise_growth_score(const struct noise_test *test, const struct change *row)
{
	return direction_from(test, row, speed_of(test)) > 0
		       ? fmax(deviations(test, row, null_ratio(test, 1), null_variance(test)), 0)
		       : 0;
}

double noise_chance_of_growth(const struct noise_test *test, const struct change *row,
			      double factor, double score)
{
	if (!noise_can_tell(row))
		return 0;
	double weight = (row->sides[OLD].weight + row->sides[NEW].weight / speed_of(test)) / 2;
	double variance = (sample_size(test, row, OLD) + sample_size(test, row, NEW)) / weight;
	double least =
		1 + (test->tolerance - 1) * SMALLEST_ROW * test->whole.sides[OLD].weight / weight;
	double to_limit = log(fmax(factor, least)) / sqrt(variance + null_variance(test));
	return erfc(fmax(score, to_limit) / M_SQRT2) / 2;
}

double noise_shortfall(const struct noise_test *test, const struct change *row, double factor)
{
	double weight = fmax(row->sides[OLD].weight, row->sides[NEW].weight);
	double variance = (sample_size(test, row, OLD) + sample_size(test, row, NEW)) / weight;
	/* The other rows show the machine's speed; if they are small, --drift bounds it. */
	struct change rest = without(test->whole, row);
	if (test->drift > 1)
		variance += is_in_both(&rest) ? fmin(ratio_variance(&rest), variance) : variance;
	double samples = (double)row->sides[OLD].samples + (double)row->sides[NEW].samples;
	return fmax(variance * pow(noise_critical_score(test) / log(factor), 2),
		    FEWEST_SAMPLES / samples);
}

bool noise_rival(const struct noise_test *test, struct noise_test *rival)
{
	*rival = *test;
	rival->steady = test->rival;
	return is_in_both(&test->rival);
}

struct group {
	struct change sum;
	double misfits; /* functions that changed otherwise; a doubtful one counts in part */
};

static bool fits(const struct noise_test *test, const struct change *function, double ratio,
		 struct group *group)
{
	int direction = direction_from(test, function, ratio);
	double distance =
		direction ? direction * deviations(test, function, ratio, test->scatter) : 0;
	group->misfits += fmin(pow(distance / CLEAR_MISFIT, 2), 1);
	return !is_unlikely(test, distance);
}

/* Small functions would fit any group one by one, so they must also fit it as one. */
static struct group gather(const struct noise_test *test, const struct change *functions,
			   size_t count, double ratio)
{
	struct group group = {0};
	struct change small = {0};
	size_t pooled = 0;
	for (const struct change *function = functions; function < functions + count; function++) {
		if (!fits(test, function, ratio, &group))
			continue;
		change_add(is_precise(function) ? &group.sum : &small, function);
		pooled += !is_precise(function) && function->sides[OLD].samples;
	}
	if (pooled < 2 || fits(test, &small, ratio, &group))
		change_add(&group.sum, &small);
	return group;
}

/* The logarithm of how likely it is that the machine changed as this group did. */
static double score(const struct noise_test *test, const struct group *group)
{
	const struct change *sum = &group->sum;
	if (!is_in_both(sum) || fabs(log(ratio_of(sum))) > log(test->drift) ||
	    sum->sides[OLD].weight < SMALLEST_STEADY * test->whole.sides[OLD].weight)
		return -INFINITY;
	return -MISFIT_COST * log1p(group->misfits) -
	       log1p(pow(log(ratio_of(sum)) / USUAL_DRIFT, 2));
}

/*
 * Finds a group that fits as well as the steady one but implies a faster machine. That is ambiguous
 * only if the speed seems to have changed.
 */
static void find_rival(struct noise_test *test, const struct group *groups, size_t count,
		       const struct group *steady)
{
	double lowest = ratio_of(&steady->sum);
	if (fabs(log(lowest)) < fmax(USUAL_DRIFT, 2 * sqrt(ratio_variance(&steady->sum))))
		return;
	lowest /= test->tolerance;
	for (const struct group *group = groups; group < groups + count; group++) {
		if (isfinite(score(test, group)) && group->misfits < steady->misfits + 0.5 &&
		    ratio_of(&group->sum) < lowest) {
			lowest = ratio_of(&group->sum);
			test->rival = group->sum;
		}
	}
}

/* The small functions together, and each hot one, are tried as the seed of a group. */
static void find_steady(struct noise_test *test, const struct change *functions, size_t count)
{
	struct group groups[MAX_SEEDS + 1] = {0};
	size_t seeds = count < MAX_SEEDS ? count : MAX_SEEDS;
	for (size_t i = 0; i < count; i++) {
		if (i < seeds)
			groups[i].sum = functions[i];
		if (!is_precise(&functions[i]))
			change_add(&groups[seeds].sum, &functions[i]);
	}
	struct group *best = groups;
	for (struct group *group = groups; group <= groups + seeds; group++) {
		for (int round = 0; round < 3 && is_in_both(&group->sum); round++)
			*group = gather(test, functions, count, ratio_of(&group->sum));
		best = score(test, group) > score(test, best) ? group : best;
	}
	test->has_steady = isfinite(score(test, best));
	if (!test->has_steady)
		return;
	test->steady = best->sum;
	find_rival(test, groups, seeds + 1, best);
}

/* Whether one function has most of the profile, and the little else did not follow its change. */
static bool has_changed_alone(const struct noise_test *test, const struct change *hottest)
{
	struct change rest = without(test->whole, hottest);
	if (hottest->sides[OLD].weight < DOMINANT_SHARE * test->whole.sides[OLD].weight ||
	    !is_in_both(hottest) || !is_in_both(&rest) || is_precise(&rest))
		return false;
	double own = log(ratio_of(hottest)), others = log(ratio_of(&rest));
	return fabs(own) > log1p(2 * ONE_FUNCTION_DRIFT / 100) && fabs(others) < fabs(others - own);
}

/*
 * Estimates overdispersion. A program has phases, and a machine's speed changes between them, so
 * functions differ by more than sampling explains. This is the least extra variance that puts two
 * thirds of them within TWO_THIRDS_WITHIN deviations. `standard_errors` lowers it by that much of
 * its own uncertainty.
 */
static double measure_scatter(const struct change *functions, size_t count, double standard_errors)
{
	double ratios[MOST_SCATTERED], variances[MOST_SCATTERED], sorted[MOST_SCATTERED];
	size_t used = 0;
	for (size_t i = 0; i < count && used < MOST_SCATTERED; i++) {
		if (!is_in_both(&functions[i]) ||
		    functions[i].sides[OLD].samples < SCATTER_SAMPLES ||
		    functions[i].sides[NEW].samples < SCATTER_SAMPLES)
			continue;
		sorted[used] = ratios[used] = log(ratio_of(&functions[i]));
		variances[used++] = ratio_variance(&functions[i]);
	}
	if (used < FEWEST_SCATTERED)
		return 0;
	qsort(sorted, used, sizeof(double), compare_doubles);
	double middle = sorted[used / 2];
	double within = TWO_THIRDS_WITHIN + standard_errors * QUANTILE_ERROR / sqrt((double)used);
	for (size_t i = 0; i < used; i++)
		sorted[i] = pow((ratios[i] - middle) / within, 2) - variances[i];
	qsort(sorted, used, sizeof(double), compare_doubles);
	return fmax(sorted[2 * used / 3], 0);
}

static int compare_heat(const void *left, const void *right)
{
	return COMPARE(((const struct change *)right)->sides[OLD].weight,
		       ((const struct change *)left)->sides[OLD].weight);
}

struct error *noise_test_make(const struct diff_tree *tree, size_t event,
			      struct noise_limits limits, struct noise_test *test)
{
	*test = (struct noise_test){.tolerance = 1 + limits.tolerance / 100,
				    .events = tree->events,
				    .whole = diff_total(tree, 0)[event]};
	size_t count = tree->functions.count;
	struct change *functions CLEANUP(free) = calloc(count, sizeof(*functions));
	TRY_ALLOC(functions);
	for (uint32_t node = 1; node < tree->calls.nodes.rows.count; node++)
		change_add(&functions[call_node_at(&tree->calls, node)->key.function],
			   &diff_own(tree, node)[event]);
	for (size_t i = 0; i < count; i++)
		test->rows += noise_can_tell(&functions[i]);
	qsort(functions, count, sizeof(*functions), compare_heat);
	test->functions = test->rows;
	bool is_alone = limits.drift < 0 && has_changed_alone(test, functions);
	test->is_one_function = is_alone || is_nearly_all(test, functions, OLD);
	if (limits.drift < 0)
		limits.drift = test->is_one_function ? ONE_FUNCTION_DRIFT : DEFAULT_DRIFT;
	test->drift = 1 + limits.drift / 100;
	test->scatter = measure_scatter(functions, count, 0);
	test->least_scatter = measure_scatter(functions, count, 2);
	test->has_waits = tree->has_waits;
	if (!is_alone && !test->has_waits)
		find_steady(test, functions, count);
	return NULL;
}
