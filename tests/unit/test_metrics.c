/*
 * The expression evaluator, and each top-down method on a made-up sysfs tree. The expected shares
 * are worked from the MetricExpr in perf's JSON, as the comments show, and not from our formulas.
 */
#include <math.h>

#include "daemon/count/figures.h"
#include "lib/base/metric.h"
#include "libpfm-glue/topdown.h"
#include "tests/unit/unit.h"

/* `counts` is " NAME=COUNT NAME=COUNT", and must have every event of the set. */
static double evaluate(const char *definitions, const char *counts, const char *name)
{
	struct metric_set set DEINIT(metric_set_deinit) = {0};
	assert_ok(metric_set_parse(&set, definitions));
	double numbers[MAX_METRIC_EVENTS], values[MAX_METRICS];
	for (size_t i = 0; i < set.events.count; i++) {
		struct path key = path_format(" %s=", set.events.items[i]);
		const char *found = strstr(counts, key.text);
		if (!found)
			fail_msg("no count for%s", key.text);
		numbers[i] = found ? strtod(found + strlen(key.text), NULL) : 0;
	}
	metric_set_evaluate(&set, numbers, values);
	vector_for_each(metric, &set.metrics) {
		if (!metric->is_hidden && !strcmp(metric->name, name))
			return values[metric - set.metrics.items];
	}
	fail_msg("no metric is called %s", name);
	return NAN;
}

#define assert_close(value, expected)                                                              \
	do {                                                                                       \
		double got = (value);                                                              \
		if (!(fabs(got - (expected)) < 1e-9))                                              \
			fail_msg("%s is %.12g, not %.12g", #value, got, (double)(expected));       \
	} while (0)

static void arithmetic_has_the_usual_precedence(void **state)
{
	(void)state;
	assert_close(evaluate("x = 2 + 3 * 4 - 10 / 5 / 2", "", "x"), 13);
	assert_close(evaluate("x=(2+3)*-4-1-1", "", "x"), -22);
	assert_close(evaluate("x = min(1e3, 0x10) + MAX(.5, -1)", "", "x"), 16.5);
	assert_close(evaluate("_h = a / 2; x = 1; x = _h + x;", " a=8", "x"), 5);
}

static void names_may_have_hyphens_colons_and_slashes(void **state)
{
	(void)state;
	const char *counts = " a-b=7 a=5 b=1 c:u=3 L2.MISS=2 cpu/event=0xc0/=11";
	assert_close(evaluate("x = a-b", counts, "x"), 7);
	assert_close(evaluate("x = a\\-b", counts, "x"), 7);
	assert_close(evaluate("x = a - b + a-1", counts, "x"), 8);
	assert_close(evaluate("x = c:u*L2.MISS", counts, "x"), 6);
	assert_close(evaluate("x = \"cpu/event=0xc0/\"+cpu@event\\=0xc0@", counts, "x"), 22);
}

static void unknown_values_spread(void **state)
{
	(void)state;
	assert_true(isnan(evaluate("x = max(1 / a, 0)", " a=0", "x")));
	assert_true(isnan(evaluate("x = d_ratio(a, 0)", " a=nan", "x")));
	assert_true(isnan(evaluate("x = 1e300 * 1e300", "", "x")));
	assert_close(evaluate("x = d_ratio(1, a)", " a=0", "x"), 0);
}

static void assert_refused(const char *text, const char *words)
{
	struct metric_set set DEINIT(metric_set_deinit) = {0};
	assert_fails(metric_set_parse(&set, text), words);
}

static void mistakes_are_named(void **state)
{
	(void)state;
	assert_refused("instructions/cycles", "is not NAME=EXPRESSION");
	assert_refused("", "is not NAME=EXPRESSION");
	assert_refused("x=", "x: expected an event, a number or '(' at the end");
	assert_refused("x=a b", "expected an operator at 'b'");
	assert_refused("x=(a", "expected an operator or ')'");
	assert_refused("x=sqrt(a)", "no function sqrt");
	assert_refused("x=min(a)", "second argument");
	assert_refused("x=\"a", "never closed");
	assert_refused("x=cpu/event=1/", "in double quotes");
	assert_refused("x=1e999", "too large");
	assert_refused("samples=a", "choose another name");
	struct text deep DEINIT(text_deinit) = {0}, wide DEINIT(text_deinit) = {0};
	for (int i = 0; i < 1000; i++) {
		text_add(&deep, i ? "(" : "x=");
		text_add(&wide, i ? "+1" : "x=1");
	}
	assert_refused(deep.data, "over 32 deep");
	assert_refused(wide.data, "over 256 terms");
}

#define FOUR "topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound"
#define BUBBLES                                                                                    \
	"topdown-slots-issued topdown-slots-retired topdown-fetch-bubbles "                        \
	"topdown-recovery-bubbles"
#define ARM "stall_slot stall_slot_frontend stall_slot_backend op_spec op_retired br_mis_pred"

static void add_core(void **state, const char *name, const char *model, const char *events)
{
	bool is_second = !strcmp(name, "cpu_atom");
	write_scratch_file(state, path_format("%s/type", name).text, is_second ? "10" : "4");
	write_scratch_file(state, path_format("%s/cpus", name).text, is_second ? "1" : "0");
	write_scratch_file(state, path_format("%s/caps/pmu_name", name).text, model);
	struct path list = path_format("%s", events);
	for (char *rest = list.text, *event; (event = strsep(&rest, " ")) && *event;)
		write_scratch_file(state, path_format("%s/events/%s", name, event).text, "event=1");
}

static struct error *make_plan(void **state, struct topdown_request request,
			       struct topdown_plan *plan)
{
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	TRY(pmu_list_read(*state, &pmus));
	request.pmus = &pmus;
	request.cpu_folder = *state;
	topdown_plan_deinit(plan);
	*plan = (struct topdown_plan){0};
	return topdown_plan(&request, plan);
}

/* The shares are retiring, bad speculation, front end and back end. */
static void assert_split(const struct topdown_plan *plan, const char *counts,
			 const double shares[4])
{
	struct metric_set set DEINIT(metric_set_deinit) = {0};
	assert_ok(metric_set_parse(&set, plan->formulas.data));
	vector_for_each(event, &set.events)
		assert_non_null(
			strstr(text_string(&plan->events), path_format(",name=%s/", *event).text));
	assert_close(evaluate(plan->formulas.data, counts, "retiring"), shares[0]);
	assert_close(evaluate(plan->formulas.data, counts, "bad_speculation"), shares[1]);
	assert_close(evaluate(plan->formulas.data, counts, "frontend_bound"), shares[2]);
	assert_close(evaluate(plan->formulas.data, counts, "backend_bound"), shares[3]);
}

#define SPLIT(...) ((const double[]){__VA_ARGS__})
#define PLAN(plan, ...) make_plan(state, (struct topdown_request){__VA_ARGS__}, plan)

static void skylake_has_four_slots_a_cycle(void **state)
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	add_core(state, "cpu", "skylake", BUBBLES " topdown-total-slots");
	write_scratch_file(state, "cpu/events/topdown-total-slots.scale", "4");
	assert_ok(PLAN(&plan, .use = TOPDOWN_COUNT));
	/* 4000 slots. Bad: (1500 - 1200 + 4 * 25) / 4000. Back: 1 - 0.2 - (1500 + 100) / 4000. */
	assert_split(&plan,
		     " topdown-cycles=1000 topdown-slots-issued=1500 topdown-slots-retired=1200"
		     " topdown-recovery-bubbles=100 topdown-fetch-bubbles=800",
		     SPLIT(30, 10, 20, 40));
	assert_null(strstr(text_string(&plan.events), "},{"));
	assert_ok(PLAN(&plan, .has_watchdog = true));
	assert_non_null(strstr(text_string(&plan.events), "},{"));
}

static void skylake_with_smt_gives_a_thread_its_own_slots(void **state)
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	add_core(state, "cpu", "skylake", BUBBLES);
	write_scratch_file(state, "cpu/events/topdown-total-slots", "event=0x3c,umask=0x0,any=1");
	write_scratch_file(state, "cpu/events/topdown-total-slots.scale", "2");
	assert_fails(PLAN(&plan, .use = TOPDOWN_COUNT), "perf_event_paranoid=0");
	assert_ok(PLAN(&plan, .may_count_siblings = true));
	/* 4 * (1000 / 2 * (1 + 10 / 40)) = 2500 slots. The second group saw half the cycles. */
	assert_split(&plan,
		     " topdown-cycles=1000 topdown-slots-issued=1100 topdown-slots-retired=1000"
		     " topdown-recovery-bubbles=150 topdown-cycles2=500 topdown-fetch-bubbles=250"
		     " one-thread-active=10 ref-xclk=40",
		     SPLIT(40, 10, 20, 30));
}

#define METRICS                                                                                    \
	" slots=10000 topdown-retiring=2970 topdown-bad-spec=990 topdown-fe-bound=1980"            \
	" topdown-be-bound=3960 uop-dropping=200 clears-count=20"

static void perf_metrics_get_each_models_corrections(void **state)
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	/* Of their sum, the four are 30, 10, 20 and 40%. Front: - 200 / 10000. Back: + 5 * 20 /
	 * 10000. */
	add_core(state, "cpu", "icelake", "slots " FOUR);
	assert_ok(PLAN(&plan, .use = TOPDOWN_COUNT));
	assert_split(&plan, METRICS, SPLIT(30, 11, 18, 41));
	assert_non_null(strstr(text_string(&plan.events), "event=0x0d,umask=0x10"));
	add_core(state, "cpu", "sapphire_rapids", "");
	assert_ok(PLAN(&plan, .use = TOPDOWN_READ));
	assert_split(&plan, METRICS, SPLIT(30, 12, 18, 40));
	assert_non_null(
		strstr(text_string(&plan.events), "{cpu/slots,name=slots/,cpu/cpu-cycles,"));
	assert_true(ends_with(text_string(&plan.events),
			      "event=0xad,umask=0x10,name=uop-dropping/}:S"));
	assert_ok(PLAN(&plan, .use = TOPDOWN_SAMPLE));
	assert_null(strstr(text_string(&plan.events), "topdown-"));
	assert_split(&plan,
		     " slots=10000 retiring-slots=3000 frontend-slots=2000 backend-slots=4000"
		     " uop-dropping=200",
		     SPLIT(30, 12, 18, 40));
	add_core(state, "cpu", "a_later_one", "");
	assert_ok(PLAN(&plan, .use = TOPDOWN_COUNT));
	assert_split(&plan, METRICS, SPLIT(30, 10, 20, 40));
}

static void atoms_differ_in_width(void **state)
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	const char *counts = " topdown-cycles=1000 topdown-retiring=1500 topdown-bad-spec=300"
			     " topdown-fe-bound=600 topdown-be-bound=600";
	add_core(state, "cpu", "gracemont", FOUR);
	assert_ok(PLAN(&plan, .use = TOPDOWN_COUNT));
	assert_split(&plan, counts, SPLIT(30, 46, 12, 12));
	add_core(state, "cpu", "crestmont", "");
	assert_ok(PLAN(&plan, .use = TOPDOWN_COUNT));
	assert_split(&plan, counts, SPLIT(25, 5, 10, 10));
	add_core(state, "cpu", "Tremont", "");
	assert_ok(PLAN(&plan, .use = TOPDOWN_COUNT));
	assert_split(&plan, counts, SPLIT(50, 10, 20, 20));
}

static void a_hybrid_cpus_kinds_are_weighed_by_their_slots(void **state)
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	add_core(state, "cpu_core", "alderlake_hybrid", "slots " FOUR);
	add_core(state, "cpu_atom", "alderlake_hybrid", FOUR);
	assert_ok(PLAN(&plan, .shows_kinds = true, .lends_cycles = true));
	assert_false(plan.has_lent_cycles);
	const char *counts =
		" cpu_core.slots=15000 cpu_core.topdown-retiring=9000 cpu_core.topdown-bad-spec=0"
		" cpu_core.topdown-fe-bound=3000 cpu_core.topdown-be-bound=3000"
		" cpu_core.uop-dropping=0 cpu_atom.topdown-cycles=1000 cpu_atom.topdown-retiring=1000"
		" cpu_atom.topdown-fe-bound=1000 cpu_atom.topdown-be-bound=2000";
	assert_split(&plan, counts, SPLIT(50, 5, 20, 25));
	assert_close(evaluate(plan.formulas.data, counts, "cpu_core.retiring"), 60);
	assert_close(evaluate(plan.formulas.data, counts, "cpu_atom.retiring"), 20);
}

static void zen_4_has_six_slots_and_zen_5_eight(void **state)
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	const char *counts = " topdown-cycles=1000 ex_ret_ops=1200 de_src_op_disp.all=1680"
			     " no_ops_from_frontend=720 backend_stalls=2400";
#define ZEN(family, model) .cpu = {.vendor = "AuthenticAMD", family, model}
	add_core(state, "cpu", "", "");
	assert_ok(PLAN(&plan, ZEN(0x19, 0x11)));
	assert_split(&plan, counts, SPLIT(20, 8, 12, 40));
	assert_close(evaluate(plan.formulas.data, counts, "smt_contention"), 20);
	assert_ok(PLAN(&plan, ZEN(0x1a, 0x44)));
	assert_split(&plan, counts, SPLIT(15, 6, 9, 30));
	assert_fails(PLAN(&plan, ZEN(0x19, 0x21)), "AMD Zen 4 or 5");
	assert_fails(PLAN(&plan, ZEN(0x17, 0x31)), "AMD Zen 4 or 5");
}

static void assert_arm_split(void **state, const char *midr, const double shares[4])
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	write_scratch_file(state, "cpu0/regs/identification/midr_el1", midr);
	assert_ok(PLAN(&plan, .use = TOPDOWN_COUNT));
	assert_split(&plan,
		     " topdown-cycles=1000 stall_slot=3500 stall_slot_frontend=1500"
		     " stall_slot_backend=2000 op_spec=1000 op_retired=800 br_mis_pred=10",
		     shares);
}

static void arm_cores_get_their_own_formulas_and_errata(void **state)
{
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	add_core(state, "armv8_pmuv3_0", "", ARM);
	write_scratch_file(state, "armv8_pmuv3_0/caps/slots", "0x00000000");
	assert_fails(PLAN(&plan, .use = TOPDOWN_COUNT), "caps/slots");
	write_scratch_file(state, "armv8_pmuv3_0/caps/slots", "0x00000005");
	/* SBSA: 30% of 5000 slots are not stalled, and 0.8 of those retire. */
	assert_arm_split(state, "0x00000000410fd470", SPLIT(24, 6, 30, 40));
	/* N2 r0p3 and V2: 10 misses in 1000 cycles are 1 point; bad + 4, front - 1, back - 3. */
	assert_arm_split(state, "0x00000000410fd493", SPLIT(24, 10, 29, 37));
	assert_arm_split(state, "0x00000000411fd490", SPLIT(24, 10, 29, 37));
	assert_arm_split(state, "0x00000000410fd4f0", SPLIT(24, 10, 29, 37));
	/* N2 before r0p3: 3500 - 1000 slots are stalled, and 1500 - 1000 in the front end. */
	assert_arm_split(state, "0x00000000410fd492", SPLIT(40, 14, 9, 37));
	assert_arm_split(state, "0x000000006d0fd490", SPLIT(40, 14, 9, 37));
	/* AmpereOne: 800 and 200 of 5000 slots, and the front end has the rest. */
	assert_arm_split(state, "0x00000000c00fac30", SPLIT(16, 4, 40, 40));
	/* V1: 56.25% of 8000 slots are not stalled; bad + 4, front - 4. */
	write_scratch_file(state, "armv8_pmuv3_0/caps/slots", "0x00000008");
	assert_arm_split(state, "0x00000000411fd401", SPLIT(45, 15.25, 14.75, 25));
}

static void repeated_runs_give_the_mean_and_its_error(void **state)
{
	(void)state;
	static const uint64_t runs[] = {2, 4, 4, 4, 5, 5, 7, 9};
	struct event_list events DEINIT(event_list_deinit) = {0};
	struct figures figures DEINIT(figures_deinit) = {0};
	assert_ok(event_list_parse(&events, "page-faults", EVENT_COUNTING));
	for (size_t i = 0; i < ARRAY_LENGTH(runs); i++) {
		count_list counts = {&(struct count){.owner = -1, .measured = runs[i]}, 1, 1};
		assert_ok(figures_add(&figures, &(struct count_plan){0}, &events,
				      &(struct measurement){.counts = &counts}));
	}
	const struct figure *figure = table_at(&figures.all, 0);
	assert_close(figure_mean(figure), 5);
	assert_close(figure_deviation(figure), sqrt(32.0 / 7));
	assert_close(figure_error_percent(figure), 100 * sqrt(32.0 / 7 / 8) / 5);
}

int run_metrics_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arithmetic_has_the_usual_precedence),
		cmocka_unit_test(names_may_have_hyphens_colons_and_slashes),
		cmocka_unit_test(unknown_values_spread),
		cmocka_unit_test(mistakes_are_named),
		SCRATCH_TEST(skylake_has_four_slots_a_cycle),
		SCRATCH_TEST(skylake_with_smt_gives_a_thread_its_own_slots),
		SCRATCH_TEST(perf_metrics_get_each_models_corrections),
		SCRATCH_TEST(atoms_differ_in_width),
		SCRATCH_TEST(a_hybrid_cpus_kinds_are_weighed_by_their_slots),
		SCRATCH_TEST(zen_4_has_six_slots_and_zen_5_eight),
		SCRATCH_TEST(arm_cores_get_their_own_formulas_and_errata),
		cmocka_unit_test(repeated_runs_give_the_mean_and_its_error),
	};
	return cmocka_run_group_tests_name("metrics", tests, NULL, NULL);
}
