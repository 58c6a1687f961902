/* What stands in for an event that will not open, on made-up machines. */
#include "daemon/recorder/branch_options.h"
#include "libpfm-glue/branch_kinds.h"
#include "libpfm-glue/open/branches.h"
#include "libpfm-glue/open/negotiate.h"
#include "libpfm-glue/read_groups.h"
#include "tests/unit/unit.h"

struct machine {
	struct pmu_list pmus; /* first, so that try_open can find the rest */
	struct perf_host host;
	int raw_errno, generic_errno;
	unsigned precision;
	bool forbids_kernel, needs_exclude_guest;
	bool has_ibs;              /* a precise event takes no exclusions and no group */
	uint32_t lacking_type;     /* the PMU of a kind of core that has no cache events */
	unsigned silent_precision; /* from which the trial gives `fault` */
	enum trial_result fault;
	struct event_list list;
};

static void machine_deinit(struct machine *machine)
{
	event_list_deinit(&machine->list);
	pmu_list_deinit(&machine->pmus);
}

static int try_one(const struct machine *machine, const struct perf_event_attr *attr, size_t count)
{
	if (machine->forbids_kernel && !attr->exclude_kernel)
		return EACCES;
	if (attr->precise_ip > machine->precision ||
	    (machine->needs_exclude_guest && !attr->exclude_guest))
		return EOPNOTSUPP;
	if (attr->config == 0x8000 && count == 1)
		return EINVAL;
	if (machine->has_ibs && attr->precise_ip && (count > 1 || attr->exclude_hv))
		return EINVAL;
	return attr->type == PERF_TYPE_RAW        ? machine->raw_errno
	       : attr->type == PERF_TYPE_HARDWARE ? machine->generic_errno
						  : 0;
}

static int try_open(const struct perf_host *host, const struct perf_event_attr *attrs, size_t count)
{
	const struct machine *machine = (const struct machine *)host->pmus;
	const struct pmu *core = pmu_of_cpu(host->pmus, host->cpu);
	int cause = 0;
	for (size_t i = 0; i < count && !cause; i++)
		cause = core && core->type == machine->lacking_type &&
					attrs[i].type == PERF_TYPE_HW_CACHE
				? ENOENT
				: try_one(machine, &attrs[i], count);
	return cause;
}

static enum trial_result try_sampling(const struct perf_host *host,
				      const struct perf_event_attr *attr)
{
	const struct machine *machine = (const struct machine *)host->pmus;
	return attr->precise_ip >= machine->silent_precision ? machine->fault : TRIAL_PASSED;
}

/* Its one CPU has its own number. */
static void add_core(struct machine *machine, const char *name, const char *model)
{
	struct pmu core = {.type = PERF_TYPE_RAW + 6 * (uint32_t)machine->pmus.core_count,
			   .is_core = true,
			   .core_index = (unsigned)machine->pmus.core_count++,
			   .max_precision = (int)machine->precision};
	snprintf(core.name, sizeof(core.name), "%s", name);
	snprintf(core.model, sizeof(core.model), "%s", model);
	assert_ok(vector_push(&core.cpus, (int)core.core_index));
	assert_ok(vector_push(&machine->pmus.pmus, core));
}

static void ask_for(struct machine *machine, const char *text)
{
	machine->host = (struct perf_host){.try_open = try_open,
					   .try_sampling = try_sampling,
					   .pmus = &machine->pmus,
					   .mhz = 2500,
					   .max_frequency = 5000,
					   .max_precision = MAX_PRECISION};
	assert_ok(event_list_parse(&machine->list, text, EVENT_SAMPLING));
	assert_ok(event_list_set_rates(&machine->list, 0));
}

static struct error *settle(struct machine *machine)
{
	return events_negotiate(&machine->list, EVENT_SAMPLING, &machine->host);
}

static const struct event_spec *settled(struct machine *machine, const char *text)
{
	ask_for(machine, text);
	assert_ok(settle(machine));
	return machine->list.events.items;
}

static void assert_only_note(const struct machine *machine, const char *words)
{
	assert_int_equal(machine->list.notes.count, 1);
	if (!strstr(machine->list.notes.items[0], words))
		fail_msg("'%s' lacks '%s'", machine->list.notes.items[0], words);
}

/* Cycles by a raw code, whichever CPU runs the tests. */
static const struct event_spec *settled_raw_cycles(struct machine *machine)
{
	ask_for(machine, "r76:1000000");
	machine->list.events.items->is_cycles = true;
	assert_ok(settle(machine));
	return machine->list.events.items;
}

static void what_opens_is_left_alone(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {0};
	const struct event_spec *event = settled(&machine, "cycles:100000");
	assert_null(event->stands_for);
	assert_true(event->kernel && event->user && event->period == 100000);
	assert_int_equal(machine.list.notes.count, 0);
}

static void a_refused_code_gives_way_to_generic_cycles(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {.raw_errno = EINVAL};
	const struct event_spec *event = settled_raw_cycles(&machine);
	assert_int_equal(event->code.type, PERF_TYPE_HARDWARE);
	assert_int_equal(event->period, 1000000);
	assert_string_equal(event->stands_for, "r76");
	assert_only_note(&machine, "generic cycles stand in");
}

static void the_timer_comes_last_and_keeps_the_rate(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {.raw_errno = ENOENT,
							 .generic_errno = ENOENT};
	const struct event_spec *event = settled_raw_cycles(&machine);
	assert_true(event_is_clock(event));
	assert_int_equal(event->period, 400000);
	assert_string_equal(event->stands_for, "r76");
	assert_only_note(&machine, "every 400000 ns for 1000000 cycles at 2500 MHz");
}

static void nothing_stands_in_for_other_events_or_a_busy_pmu(void **state)
{
	(void)state;
	struct machine lacking DEINIT(machine_deinit) = {.generic_errno = ENOENT};
	ask_for(&lacking, "instructions");
	assert_fails(settle(&lacking), "instructions");
	struct machine busy DEINIT(machine_deinit) = {.generic_errno = EBUSY};
	ask_for(&busy, "cycles");
	assert_fails(settle(&busy), "holds the PMU");
}

static void precision_steps_down_to_what_is_accepted(void **state)
{
	(void)state;
	for (unsigned best = 0; best <= MAX_PRECISION; best++) {
		struct machine machine DEINIT(machine_deinit) = {.precision = best};
		const struct event_spec *events =
			settled(&machine, "cycles:P,branches:pp,cpu-clock");
		assert_int_equal(events[0].precision, best);
		assert_int_equal(events[1].precision, best < 2 ? best : 2);
		assert_int_equal(events[2].precision, 0);
		if (best < 2)
			assert_only_note(&machine, "branches has precision");
		else
			assert_int_equal(machine.list.notes.count, 0);
	}
}

static void precision_is_the_default_only_where_it_is_free(void **state)
{
	(void)state;
	static const struct {
		const char *model, *events;
		bool takes_stacks, may_run_guests;
		int precision;
	} cases[] = {
		{"skylake", "cycles", false, false, 2},
		{"sapphire_rapids", "cycles,page-faults", false, false, 2},
		{"skylake", "cycles:H", false, true, 2},
		{"skylake", "cycles", true, false, 0},
		{"skylake", "cycles", false, true, 0},
		{"skylake", "cache-misses", false, false, 0},
		{"skylake", "cycles,instructions", false, false, 0},
		{"skylake", "r1cd", true, true, 2},
		{"goldmont", "cycles", false, false, 0},
		{"sandybridge", "cycles", false, false, 0},
		{"", "cycles", false, false, 0},
		{"skylake", "cycles:ppp,instructions", true, true, 3},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct machine machine DEINIT(machine_deinit) = {.precision = MAX_PRECISION};
		add_core(&machine, "cpu", cases[i].model);
		ask_for(&machine, cases[i].events);
		machine.host.takes_stacks = cases[i].takes_stacks;
		machine.host.may_run_guests = cases[i].may_run_guests;
		assert_ok(settle(&machine));
		if (machine.list.events.items->precision != cases[i].precision)
			fail_msg("case %zu has precision %d", i,
				 machine.list.events.items->precision);
		assert_int_equal(machine.list.notes.count, 0);
	}
}

static void a_precision_that_does_not_work_is_given_up(void **state)
{
	(void)state;
	struct machine silent DEINIT(machine_deinit) = {
		.precision = 3, .silent_precision = 1, .fault = TRIAL_SILENT};
	assert_int_equal(settled(&silent, "cache-misses:pp")->precision, 0);
	assert_only_note(&silent, "counts but gives no samples");
	struct machine busy DEINIT(machine_deinit) = {
		.precision = 3, .silent_precision = 3, .fault = TRIAL_UNSCHEDULED};
	assert_int_equal(settled(&busy, "cycles:ppp")->precision, 2);
	assert_only_note(&busy, "another user of the counters");
}

static void the_timer_replaces_cycles_that_give_no_samples(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {.fault = TRIAL_SILENT};
	assert_true(event_is_clock(settled(&machine, "cycles")));
	assert_only_note(&machine, "does not interrupt");
}

static void ibs_is_filtered_by_us_and_kept_out_of_groups(void **state)
{
	(void)state;
	struct machine alone DEINIT(machine_deinit) = {.precision = 2, .has_ibs = true};
	const struct event_spec *event = settled(&alone, "cycles:upp");
	assert_true(event->precision == 2 && event->filters_modes && !event->kernel);
	struct machine grouped DEINIT(machine_deinit) = {.precision = 2, .has_ibs = true};
	event = settled(&grouped, "{cycles:upp,instructions}");
	assert_true(!event->precision && !event->filters_modes);
	assert_only_note(&grouped, "its group cannot hold it");
}

static void guests_are_excluded_if_the_pmu_insists(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {.needs_exclude_guest = true};
	const struct event_spec *event = settled(&machine, "cycles");
	assert_true(event->exclude_guest && !event->stands_for);
}

static void a_topdown_metric_opens_only_behind_its_leader(void **state)
{
	(void)state;
	struct machine led DEINIT(machine_deinit) = {0}, alone DEINIT(machine_deinit) = {0};
	add_core(&led, "cpu", "icelake");
	add_core(&alone, "cpu", "icelake");
	assert_int_equal(settled(&led, "{r400,r8000}")[1].code.config, 0x8000);
	ask_for(&alone, "r8000");
	assert_fails(settle(&alone), "{slots,r8000}");
}

static void a_kind_of_core_may_lack_an_event(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {.lacking_type = PERF_TYPE_RAW + 6};
	add_core(&machine, "cpu_core", "");
	add_core(&machine, "cpu_atom", "");
	const struct event_spec *events = settled(&machine, "L1-dcache-load-misses,cycles");
	assert_string_equal(events[0].absent_on, "cpu_atom");
	assert_null(events[1].absent_on);
	struct perf_event_attr attr = event_attr(events);
	assert_false(pmu_aim_at_cpu(&machine.pmus, 1, events, &attr));
	assert_true(pmu_aim_at_cpu(&machine.pmus, 0, events, &attr));
}

static void kernel_mode_is_dropped_unless_it_is_the_point(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {.forbids_kernel = true};
	const struct event_spec *events = settled(&machine, "cycles,page-faults");
	assert_true(!events[0].kernel && !events[1].kernel && !events[0].stands_for);
	assert_only_note(&machine, "only user mode");

	static const char *const texts[] = {"cycles:k", "context-switches"};
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		struct machine refusing DEINIT(machine_deinit) = {.forbids_kernel = true};
		ask_for(&refusing, texts[i]);
		assert_fails(settle(&refusing), "");
	}
}

static void an_ordinary_user_without_a_pmu_gets_the_timer(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {.forbids_kernel = true,
							 .generic_errno = ENOENT};
	const struct event_spec *event = settled(&machine, "cycles");
	assert_true(event_is_clock(event) && !event->kernel);
	assert_int_equal(event->frequency, DEFAULT_FREQUENCY);
	assert_int_equal(machine.list.notes.count, 2);
}

static void a_frequency_is_held_to_the_limit(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {0};
	assert_int_equal(settled(&machine, "cycles:freq=5001")->frequency, 5000);
	assert_only_note(&machine, "5000 Hz, not 5001");
}

static void assert_branch_kinds(struct branch_request request, uint64_t of_auxiliary)
{
	struct machine machine DEINIT(machine_deinit) = {0};
	add_core(&machine, "cpu", "");
	ask_for(&machine, "{cycles,instructions,page-faults}:S,branches");
	struct event_spec *events = machine.list.events.items;
	events[3].is_auxiliary = true;
	assert_ok(read_groups_settle(&machine.list, true));
	assert_ok(settle(&machine));
	assert_ok(events_add_branches(&machine.list, &request, &machine.host));
	assert_int_equal(events[0].branch_kinds, request.kinds);
	assert_int_equal(events[1].branch_kinds, 0);
	assert_int_equal(events[3].branch_kinds, of_auxiliary);
}

static void only_events_that_use_branch_records_ask_for_them(void **state)
{
	(void)state;
	assert_branch_kinds((struct branch_request){.kinds = PERF_SAMPLE_BRANCH_ANY}, 0);
	assert_branch_kinds((struct branch_request){LBR_CALL_STACK_KINDS, .is_for_stacks = true},
			    LBR_CALL_STACK_KINDS);
}

static void branches_get_an_event_that_keeps_them(void **state)
{
	(void)state;
	struct machine machine DEINIT(machine_deinit) = {0};
	struct branch_request request = {.kinds = PERF_SAMPLE_BRANCH_ANY};
	assert_ok(event_list_add_off_cpu(&machine.list));
	assert_ok(branch_options_add_event(&request, &machine.list));
	assert_int_equal(machine.list.events.count, 2);
	request.may_change_event = true;
	machine.list.events.items->memory.loads = true;
	assert_ok(branch_options_add_event(&request, &machine.list));
	assert_int_equal(machine.list.events.count, 2);
	machine.list.events.items->memory.is_ibs = true;
	assert_ok(branch_options_add_event(&request, &machine.list));
	assert_int_equal(machine.list.events.count, 3);
	assert_true(machine.list.events.items[2].is_cycles);
}

static void assert_branch_advice(int cycles_errno, const char *words)
{
	struct machine machine DEINIT(machine_deinit) = {.generic_errno = cycles_errno};
	add_core(&machine, "cpu", "");
	settled(&machine, "page-faults");
	struct branch_request request = {.kinds = PERF_SAMPLE_BRANCH_ANY};
	struct error *error CLEANUP(error_free) =
		events_add_branches(&machine.list, &request, &machine.host);
	assert_true(error && strstr(error->message, words));
}

static void the_event_that_is_advised_has_branch_records(void **state)
{
	(void)state;
	assert_branch_advice(0, "add -e cycles");
	assert_branch_advice(EINVAL, "add -e rc4:");
}

int run_negotiate_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_opens_is_left_alone),
		cmocka_unit_test(a_refused_code_gives_way_to_generic_cycles),
		cmocka_unit_test(the_timer_comes_last_and_keeps_the_rate),
		cmocka_unit_test(nothing_stands_in_for_other_events_or_a_busy_pmu),
		cmocka_unit_test(precision_steps_down_to_what_is_accepted),
		cmocka_unit_test(precision_is_the_default_only_where_it_is_free),
		cmocka_unit_test(a_precision_that_does_not_work_is_given_up),
		cmocka_unit_test(the_timer_replaces_cycles_that_give_no_samples),
		cmocka_unit_test(ibs_is_filtered_by_us_and_kept_out_of_groups),
		cmocka_unit_test(guests_are_excluded_if_the_pmu_insists),
		cmocka_unit_test(a_topdown_metric_opens_only_behind_its_leader),
		cmocka_unit_test(a_kind_of_core_may_lack_an_event),
		cmocka_unit_test(kernel_mode_is_dropped_unless_it_is_the_point),
		cmocka_unit_test(an_ordinary_user_without_a_pmu_gets_the_timer),
		cmocka_unit_test(a_frequency_is_held_to_the_limit),
		cmocka_unit_test(only_events_that_use_branch_records_ask_for_them),
		cmocka_unit_test(branches_get_an_event_that_keeps_them),
		cmocka_unit_test(the_event_that_is_advised_has_branch_records),
	};
	return cmocka_run_group_tests_name("negotiate", tests, NULL, NULL);
}
