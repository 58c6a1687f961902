#include "report/compare/timing_noise.h"

#include <math.h>

/* For the whole report. */
#define FALSE_MARK_CHANCE 0.01
#define DEFAULT_DRIFT 50.0
/* Single runs cannot show how a median varies between runs, so at least this is assumed. */
#define LEAST_SCATTER 0.02
/* A bucket is up to 1/32 of its times wide, and a quantile is anywhere in it. */
#define BUCKET_VARIANCE (1.0 / (32 * 32 * 12))
/* The median absolute deviation of a normal distribution, in standard deviations. */
#define NORMAL_MAD 0.6745
/* The share of its time on a CPU from which a function can show the machine's speed. */
#define CPU_BOUND 0.8

enum {
	FEWEST_STEADY = 3,
	FEWEST_STEADY_CALLS = 10
};

const char *const timing_measure_names[] = {"calls", "median", "p99"};

static const struct {
	double share;
	uint64_t fewest_alone, fewest_repeated; /* timed calls in a run */
} quantiles[] = {[MEASURE_MEDIAN] = {0.5, 10, 1}, [MEASURE_P99] = {0.99, 500, 100}};

typedef VECTOR(double) number_list;

struct tester {
	struct timing_test *test;
	const struct timing_match *match;
	const struct comparison_options *options;
	number_list speeds[SIDES]; /* by run id: the logarithm of how slow the machine was */
	double scatter;
	double call_scale; /* of the new counts, for --normalize */
};

static void tester_deinit(struct tester *tester)
{
	vector_free(&tester->speeds[OLD]);
	vector_free(&tester->speeds[NEW]);
}

/* Welford's running mean and sum of squares, of one value from each run. */
struct series {
	double count, mean, squares;
};

static void series_add(struct series *series, double value)
{
	double step = value - series->mean;
	series->mean += step / ++series->count;
	series->squares += step * (value - series->mean);
}

static double series_variance(const struct series *series)
{
	return series->count > 1 ? series->squares / (series->count - 1) : 0;
}

/* Never more than Welch's, if the spreads are alike; and even, as timing_chance needs. */
static unsigned degrees_of(const struct series sides[SIDES])
{
	double fewest = fmin(sides[OLD].count, sides[NEW].count);
	return fewest < FEWEST_REPEATS ? 0 : 2 * ((unsigned)fewest - 1);
}

double timing_chance(const struct timing_change *change, double difference)
{
	if (difference == 0)
		return 1;
	double score = change->noise > 0 ? fabs(difference) / change->noise : INFINITY;
	if (!change->degrees)
		return erfc(score / M_SQRT2);
	/* Student's t distribution is a finite series for even degrees of freedom. */
	double angle = atan(score / sqrt(change->degrees)), term = 1, sum = 0;
	for (unsigned i = 0; i < change->degrees; i += 2) {
		sum += term;
		term *= cos(angle) * cos(angle) * (i + 1) / (i + 2);
	}
	return 1 - sin(angle) * sum;
}

bool timing_is_beyond_noise(const struct timing_test *test, const struct timing_change *change,
			    double difference)
{
	return timing_chance(change, difference) * (double)test->tests < FALSE_MARK_CHANCE;
}

static double log_quantile(const struct timing_row *row, double share)
{
	return log(fmax((double)timing_row_quantile(row, share), 1));
}

/* From the order statistics that lie two standard deviations of the quantile's rank each way. */
static double quantile_variance(const struct timing_row *row, double share)
{
	double reach = 2 * sqrt(share * (1 - share) / (double)row->sum.timed);
	double deviation =
		(log_quantile(row, share + reach) - log_quantile(row, share - reach)) / 4;
	return deviation * deviation;
}

/* Of the median and not the mean, to which a few preempted calls add much wall time. */
static double cpu_share(const struct timing_row *row)
{
	double median = exp(log_quantile(row, 0.5));
	return row->sum.timed ? fmin((double)row->sum.on_cpu / (double)row->sum.timed / median, 1)
			      : 0;
}

static double median_of(number_list *numbers)
{
	vector_sort(numbers, compare_doubles);
	return numbers->count ? (numbers->items[numbers->count / 2] +
				 numbers->items[(numbers->count - 1) / 2]) /
					2
			      : 0;
}

static bool can_show_speed(const struct timing_test *test, const struct timed_function *function)
{
	for (enum side side = OLD; side < SIDES; side++) {
		const struct timed_side *own = &function->sides[side];
		if (own->runs.count != test->runs[side] || cpu_share(&own->all) < CPU_BOUND)
			return false;
		vector_for_each(run, &own->runs) {
			if (run->row.sum.timed < FEWEST_STEADY_CALLS)
				return false;
		}
	}
	return true;
}

struct slowdown {
	row_id run;
	double value;
};
typedef VECTOR(struct slowdown) slowdown_list;

static int compare_runs(const void *left, const void *right)
{
	return COMPARE(((const struct slowdown *)left)->run, ((const struct slowdown *)right)->run);
}

/* By run: how much slower than in the old profile each function that can show the speed was. */
static struct error *list_slowdowns(const struct tester *tester, enum side side, slowdown_list *all)
{
	for (size_t i = 0; i < tester->match->functions.count; i++) {
		const struct timed_function *function = table_at(&tester->match->functions, i);
		if (!can_show_speed(tester->test, function))
			continue;
		double usual = log_quantile(&function->sides[OLD].all, 0.5);
		vector_for_each(own, &function->sides[side].runs)
			TRY(vector_push(
				all,
				(struct slowdown){own->run, log_quantile(&own->row, 0.5) - usual}));
	}
	vector_sort(all, compare_runs);
	return NULL;
}

static struct error *find_speeds(struct tester *tester)
{
	struct timing_test *test = tester->test;
	number_list slowdowns CLEANUP_VECTOR = {0}, deviations CLEANUP_VECTOR = {0};
	struct series sides[SIDES] = {0};
	for (enum side side = OLD; side < SIDES; side++) {
		size_t runs = tester->match->views[side].report.profile->runs.count;
		TRY(vector_extend_to(&tester->speeds[side], runs));
		slowdown_list all CLEANUP_VECTOR = {0};
		TRY(list_slowdowns(tester, side, &all));
		for (size_t next = 0; next < all.count;) {
			row_id run = all.items[next].run;
			for (slowdowns.count = 0; next < all.count && all.items[next].run == run;
			     next++)
				TRY(vector_push(&slowdowns, all.items[next].value));
			if (slowdowns.count < FEWEST_STEADY)
				continue;
			double speed = tester->speeds[side].items[run] = median_of(&slowdowns);
			series_add(&sides[side], speed);
			for (size_t i = 0; side == NEW && i < slowdowns.count; i++)
				TRY(vector_push(&deviations, fabs(slowdowns.items[i] - speed)));
		}
	}
	test->speed = sides[NEW].mean - sides[OLD].mean;
	test->has_steady = sides[NEW].count > 0 && test->drift > 0 &&
			   fabs(test->speed) <= log1p(test->drift / 100);
	tester->scatter = fmax(median_of(&deviations) / NORMAL_MAD, LEAST_SCATTER);
	return NULL;
}

struct quantile_series {
	struct series measured[SIDES], net[SIDES], variances[SIDES];
};

static struct quantile_series gather(const struct tester *tester,
				     const struct timed_function *function, double share,
				     uint64_t fewest_calls)
{
	struct quantile_series all = {0};
	double on_cpu = tester->test->has_steady ? cpu_share(&function->sides[OLD].all) : 0;
	for (enum side side = OLD; side < SIDES; side++) {
		vector_for_each(run, &function->sides[side].runs) {
			if (run->row.sum.timed < fewest_calls)
				continue;
			double value = log_quantile(&run->row, share);
			double speed = tester->speeds[side].items[run->run];
			series_add(&all.measured[side], value);
			series_add(&all.net[side], value - log1p(on_cpu * expm1(speed)));
			series_add(&all.variances[side], quantile_variance(&run->row, share));
		}
	}
	return all;
}

static struct timing_change compare_times(const struct tester *tester,
					  const struct timed_function *function,
					  enum timing_measure measure)
{
	const struct timing_test *test = tester->test;
	double share = quantiles[measure].share;
	struct timing_change change = {.measured = NAN, .net = NAN, .noise = NAN};
	for (enum side side = OLD; side < SIDES; side++) {
		const struct timing_row *row = &function->sides[side].all;
		change.values[side] =
			row->sum.timed ? (double)timing_row_quantile(row, share) : NAN;
	}
	struct quantile_series all =
		gather(tester, function, share, quantiles[measure].fewest_repeated);
	if (!degrees_of(all.net))
		all = gather(tester, function, share, quantiles[measure].fewest_alone);
	change.degrees = degrees_of(all.net);
	/* The steady functions say nothing of disks, timers, other tasks and the kernel's caches.
	 */
	double unknown = test->has_steady && !function->in_kernel
				 ? 1 - cpu_share(&function->sides[OLD].all)
				 : 1;
	bool is_controlled = change.degrees && test->alternates;
	if (!is_controlled || tester->options->limits.drift >= 0)
		change.allowance = log1p(unknown * test->drift / 100);
	if (all.net[OLD].count == 0 || all.net[NEW].count == 0) {
		change.measured = log(change.values[NEW] / change.values[OLD]);
		return change;
	}
	change.measured = all.measured[NEW].mean - all.measured[OLD].mean;
	change.net = all.net[NEW].mean - all.net[OLD].mean;
	double variance = change.degrees ? 0 : tester->scatter * tester->scatter;
	for (enum side side = OLD; side < SIDES; side++) {
		double within = all.variances[side].mean + BUCKET_VARIANCE;
		variance += fmax(series_variance(&all.net[side]), within) / all.net[side].count;
	}
	change.noise = sqrt(variance);
	/* A burst of other work moves a tail many times over, and leaves the median alone. */
	change.needs_repeats = measure == MEASURE_P99 && !is_controlled && test->drift > 0;
	/* So does a cold page cache or writeback move a median in the kernel. */
	change.needs_repeats |=
		function->in_kernel && !is_controlled && tester->options->limits.drift < 0;
	return change;
}

static struct timing_change compare_calls(const struct tester *tester,
					  const struct timed_function *function)
{
	struct timing_change change = {.measured = NAN, .net = NAN, .noise = NAN};
	struct series sides[SIDES] = {0};
	bool is_exact = true;
	for (enum side side = OLD; side < SIDES; side++) {
		vector_for_each(run, &function->sides[side].runs)
			series_add(&sides[side], (double)run->row.sum.calls *
							 (side == NEW ? tester->call_scale : 1));
		change.values[side] = sides[side].count > 0 ? sides[side].mean : NAN;
		is_exact &= function->sides[side].all.is_exact;
	}
	double old = change.values[OLD], new = change.values[NEW];
	if (!is_exact || !(old + new > 0))
		return change;
	change.degrees = degrees_of(sides);
	/* Half a call stands for none, which has no logarithm. */
	old = old > 0 ? old : 0.5 / sides[OLD].count;
	new = new > 0 ? new : 0.5 / sides[NEW].count;
	change.measured = change.net = log(new / old);
	/* A count from a single run is taken to vary as a Poisson count does. */
	double variance = 0;
	for (enum side side = OLD; side < SIDES; side++)
		variance +=
			fmax(series_variance(&sides[side]), change.degrees ? 0 : (old + new) / 2) /
			sides[side].count;
	/* The difference's deviation, on the scale of `net`. */
	change.noise = sqrt(variance) * (new == old ? 1 / old : change.net / (new - old));
	return change;
}

static void count_runs_and_calls(struct tester *tester)
{
	double calls[SIDES] = {0};
	for (enum side side = OLD; side < SIDES; side++) {
		const struct profile *profile = tester->match->views[side].report.profile;
		for (row_id run = 1; run < profile->runs.count; run++)
			tester->test->runs[side] += profile_run_has_probes(profile, run);
		for (size_t i = 0; i < tester->match->functions.count; i++) {
			const struct timed_function *function =
				table_at(&tester->match->functions, i);
			if (function->sides[OLD].runs.count && function->sides[NEW].runs.count)
				calls[side] += (double)function->sides[side].all.sum.calls /
					       (double)function->sides[side].runs.count;
		}
	}
	tester->call_scale = tester->options->normalize && calls[OLD] > 0 && calls[NEW] > 0
				     ? calls[OLD] / calls[NEW]
				     : 1;
}

/* Whether at least two runs of one profile began after the other's first. */
static bool has_later_runs(const struct profile *profile, const struct profile *other)
{
	uint64_t first = UINT64_MAX;
	size_t later = 0;
	profile_for_each(run, &other->runs) {
		if (profile_run_has_probes(other, profile_id_of(run, &other->runs)) &&
		    run->started < first)
			first = run->started;
	}
	profile_for_each(run, &profile->runs)
		later += profile_run_has_probes(profile, profile_id_of(run, &profile->runs)) &&
			 run->started > first;
	return later >= FEWEST_REPEATS - 1;
}

static int compare_rows(const void *left, const void *right)
{
	const struct timed_function *a = ((const struct timing_diff_row *)left)->function,
				    *b = ((const struct timing_diff_row *)right)->function;
	int order = COMPARE(b->sides[OLD].all.sum.wall + b->sides[NEW].all.sum.wall,
			    a->sides[OLD].all.sum.wall + a->sides[NEW].all.sum.wall);
	order = order ? order
		      : COMPARE(b->sides[OLD].all.sum.calls + b->sides[NEW].all.sum.calls,
				a->sides[OLD].all.sum.calls + a->sides[NEW].all.sum.calls);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : COMPARE(a, b);
}

static void mark(const struct tester *tester, struct timing_change *change)
{
	double proven = fabs(change->net) - change->allowance;
	change->is_marked = !change->needs_repeats && proven > 0 &&
			    fabs(change->net) > log1p(tester->options->limits.tolerance / 100) &&
			    timing_is_beyond_noise(tester->test, change, proven);
}

struct error *timing_test_make(struct timing_test *test, const struct timing_match *match,
			       const struct comparison_options *options)
{
	struct tester tester DEINIT(tester_deinit) = {
		.test = test, .match = match, .options = options};
	test->drift = options->limits.drift < 0 ? DEFAULT_DRIFT : options->limits.drift;
	count_runs_and_calls(&tester);
	const struct profile *old = match->views[OLD].report.profile,
			     *new = match->views[NEW].report.profile;
	test->alternates = has_later_runs(old, new) && has_later_runs(new, old);
	TRY(find_speeds(&tester));
	for (size_t i = 0; i < match->functions.count; i++) {
		const struct timed_function *function = table_at(&match->functions, i);
		if (!function->is_chosen ||
		    (!function->sides[OLD].all.sum.calls && !function->sides[NEW].all.sum.calls))
			continue;
		struct timing_diff_row row = {function,
					      {compare_calls(&tester, function),
					       compare_times(&tester, function, MEASURE_MEDIAN),
					       compare_times(&tester, function, MEASURE_P99)}};
		for (size_t j = 0; j < TIMING_MEASURES; j++)
			test->tests += !isnan(row.changes[j].net);
		TRY(vector_push(&test->rows, row));
	}
	vector_sort(&test->rows, compare_rows);
	vector_for_each(row, &test->rows) {
		for (size_t j = 0; j < TIMING_MEASURES; j++)
			mark(&tester, &row->changes[j]);
	}
	return NULL;
}
