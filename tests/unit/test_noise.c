/* The noise test and the gate, on Poisson samples of profiles whose true change is known. */
#include <math.h>

#include "report/compare/gate.h"
#include "tests/unit/unit.h"

enum {
	MAX_FUNCTIONS = 40,
	TRIALS = 400
};

/* The function at index i has a share proportional to 1 / (i + 1), as in many real programs. */
struct truth {
	size_t functions;
	double samples;  /* expected of the old side */
	double slowdown; /* of the machine, as a factor */
	double rate;     /* of the new side's sampling, relative to the old one's */
	size_t changed;  /* the function whose cost is multiplied */
	double growth;   /* by this factor */
};

/* Counts the arrivals of a process of rate 1 in this much time. */
static uint64_t poisson(uint64_t *seed, double mean)
{
	uint64_t count = 0;
	while ((mean += log((double)((next_random(seed) >> 11) + 1) * 0x1p-53)) > 0)
		count++;
	return count;
}

static struct amount sample_cost(uint64_t *seed, double cost, double rate)
{
	uint64_t samples = poisson(seed, cost * rate);
	return (struct amount){samples, (double)samples / rate, (double)samples / rate / rate};
}

/* Samples both sides, and gives a row for each function, in their order. */
static void simulate(uint64_t *seed, struct truth truth, struct diff_rows *rows)
{
	static const struct diff_function any = {.name = "f"};
	struct diff_tree tree DEINIT(diff_tree_deinit) = {
		.functions = TABLE_OF(struct diff_function),
		.calls = {.nodes = {.rows = TABLE_OF(struct call_node)}},
		.events = 1};
	assert_ok(vector_extend_to(&tree.own, truth.functions + 1));
	assert_ok(vector_extend_to(&tree.totals, truth.functions + 1));
	double shares = 0;
	for (uint32_t i = 0; i < truth.functions; i++)
		shares += 1.0 / (i + 1);
	for (uint32_t i = 0, node; i < truth.functions; i++) {
		assert_non_null(
			table_upsert(&tree.functions, &(struct function_key){.address = i}, NULL));
		assert_ok(call_tree_add(&tree.calls, 0, i, &node));
		double old = truth.samples / (i + 1) / shares;
		double new = old *truth.slowdown *(i == truth.changed ? truth.growth : 1);
		struct change *change = diff_own(&tree, node);
		change->sides[OLD] = sample_cost(seed, old, 1);
		change->sides[NEW] = sample_cost(seed, new, truth.rate);
		change_add(diff_total(&tree, 0), change);
		assert_ok(vector_push(&rows->rows, (struct diff_row){&any, *change, node}));
	}
	assert_ok(noise_test_make(&tree, 0, DEFAULT_COMPARISON_OPTIONS.limits, &rows->test));
}

/* Of TRIALS comparisons, how many had each outcome. */
struct outcomes {
	unsigned found, false_marks, suspected;
};

static struct outcomes compare_often(struct truth truth)
{
	struct outcomes outcomes = {0};
	uint64_t seed = 41;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct diff_rows rows DEINIT(diff_rows_deinit) = {0};
		simulate(&seed, truth, &rows);
		bool is_found = false, has_false_mark = false;
		for (uint32_t i = 0; i < truth.functions; i++) {
			if (noise_is_exceeded(&rows.test, &rows.rows.items[i].change))
				*(i == truth.changed && truth.growth != 1 ? &is_found
									  : &has_false_mark) = true;
		}
		struct text reasons DEINIT(text_deinit) = {0};
		gate_check_power(&rows, &(struct diff_request){BY_FUNCTION, .fail_above = 20},
				 "clock", &reasons);
		outcomes.found += is_found;
		outcomes.false_marks += has_false_mark;
		remarks_for_each(reason, &reasons)
			outcomes.suspected += !is_found && strstr(reason, "seems to have grown");
	}
	return outcomes;
}

/* The test promises 1% of reports, which is 4 of the trials. More than 10 has a chance of 0.3%. */
static void unchanged_code_is_seldom_marked_at_any_speed_or_rate(void **state)
{
	(void)state;
	const struct truth truths[] = {{40, 3000, 1, 1, 0, 1},
				       {3, 200, 1, 1, 0, 1},
				       {40, 3000, 1.3, 1, 0, 1},
				       {10, 3000, 1, 0.1, 0, 1}};
	for (size_t i = 0; i < ARRAY_LENGTH(truths); i++)
		assert_in_range(compare_often(truths[i]).false_marks, 0, 10);
}

static void a_growth_is_found_on_a_slower_machine_and_marks_nothing_else(void **state)
{
	(void)state;
	struct outcomes outcomes = compare_often((struct truth){10, 20000, 1.2, 1, 1, 1.5});
	assert_in_range(outcomes.found, TRIALS * 99 / 100, TRIALS);
	assert_in_range(outcomes.false_marks, 0, 10);
}

static void the_stated_noise_is_the_spread_of_the_changes(void **state)
{
	(void)state;
	uint64_t seed = 42;
	double squares = 0, stated = 0;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct diff_rows rows DEINIT(diff_rows_deinit) = {0};
		simulate(&seed, (struct truth){4, 4000, 1, 0.5, 0, 1}, &rows);
		squares += pow(change_percent(&rows.rows.items[1].change), 2);
		stated += noise_percent(&rows.test, &rows.rows.items[1].change) / TRIALS;
	}
	assert_in_range(lround(100 * sqrt(squares / TRIALS) / stated), 88, 112);
}

static void the_samples_asked_for_find_a_growth_about_half_of_the_time(void **state)
{
	(void)state;
	uint64_t seed = 43;
	struct diff_rows rows DEINIT(diff_rows_deinit) = {0};
	struct truth truth = {8, 2000, 1, 1, 2, 1};
	simulate(&seed, truth, &rows);
	truth.growth = 1.2;
	truth.samples *= noise_shortfall(&rows.test, &rows.rows.items[2].change, truth.growth);
	assert_in_range(compare_often(truth).found, TRIALS * 35 / 100, TRIALS * 70 / 100);
}

static void the_gate_suspects_a_small_row_that_grew_and_seldom_one_that_did_not(void **state)
{
	(void)state;
	/* The row has about 170 samples. */
	struct outcomes grown = compare_often((struct truth){8, 3700, 1, 1, 7, 1.4});
	assert_in_range(grown.found, 0, TRIALS * 60 / 100);
	assert_in_range(grown.found + grown.suspected, TRIALS * 75 / 100, TRIALS);
	/* Ten functions are just enough to measure scatter, which chance then often inflates. */
	grown = compare_often((struct truth){10, 5000, 1.2, 1, 1, 1.5});
	assert_in_range(grown.found + grown.suspected, TRIALS * 99 / 100, TRIALS);
	for (uint32_t functions = 5; functions <= MAX_FUNCTIONS; functions *= 2) {
		struct outcomes same = compare_often((struct truth){functions, 3000, 1, 1, 0, 1});
		assert_in_range(same.suspected, 0, TRIALS * 7 / 100);
	}
}

int run_noise_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unchanged_code_is_seldom_marked_at_any_speed_or_rate),
		cmocka_unit_test(a_growth_is_found_on_a_slower_machine_and_marks_nothing_else),
		cmocka_unit_test(the_stated_noise_is_the_spread_of_the_changes),
		cmocka_unit_test(the_samples_asked_for_find_a_growth_about_half_of_the_time),
		cmocka_unit_test(
			the_gate_suspects_a_small_row_that_grew_and_seldom_one_that_did_not),
	};
	return cmocka_run_group_tests_name("noise", tests, NULL, NULL);
}
