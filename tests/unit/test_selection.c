#include "lib/store/time_list.h"
#include "report/export/call_graph.h"
#include "report/select/selection.h"
#include "report/timings/timing_rows.h"
#include "tests/unit/unit.h"

/* The ids of the rows below. A function's symbol, frame and stack have one id. */
enum {
	CLOCK = 1,
	OFF_CPU,
	FAULTS
};
enum {
	PROGRAM = 1,
	LIBC
};
enum {
	MAIN = 1,
	WORK,
	NAP,
	USLEEP,
	BLOCK,
	FUNCTIONS_END
};
enum {
	TASKS = 3,
	SLICES = 10
};

/* The calls are main;work and main;nap;usleep;block, of which the last two are in libc. */
static const struct {
	const char *name;
	row_id image, caller;
} functions[FUNCTIONS_END] = {
	[MAIN] = {"main", PROGRAM, 0},     [WORK] = {"work", PROGRAM, MAIN},
	[NAP] = {"nap", PROGRAM, MAIN},    [USLEEP] = {"usleep", LIBC, NAP},
	[BLOCK] = {"block", LIBC, USLEEP},
};

struct fixture {
	struct profile_parts parts; /* first, so that the scan finds the samples */
	VECTOR(struct sample) samples;
	struct profile profile;
	struct profile_spec spec;
	struct selection_options options;
	struct selection selection;
};

/* As a database does, it gives tasks, CPUs and slices only to a detailed scan. */
static struct error *scan_samples(struct profile_parts *parts, const struct profile_scan *scan)
{
	vector_for_each(stored, &((struct fixture *)parts)->samples) {
		struct sample sample = *stored;
		if (!scan->detailed)
			sample.slice = sample.task = sample.cpu = 0;
		else if (sample.slice < scan->first_slice || sample.slice >= scan->end_slice)
			continue;
		TRY(scan->on_sample(scan->context, &sample));
	}
	return NULL;
}

static void release_samples(struct profile_parts *parts)
{
	vector_free(&((struct fixture *)parts)->samples);
}

static void fixture_deinit(struct fixture *fixture)
{
	selection_deinit(&fixture->selection);
	spec_deinit(&fixture->spec);
	vector_free(&fixture->options.excluded_symbols);
	profile_deinit(&fixture->profile);
}

#define ADD(table, ...)                                                                            \
	assert_ok(vector_push(&profile->table, (__typeof__(*profile->table.items)){__VA_ARGS__}))

static void fixture_init(struct fixture *fixture)
{
	struct profile *profile = &fixture->profile;
	fixture->parts = (struct profile_parts){scan_samples, release_samples};
	fixture->options = (struct selection_options){&fixture->spec, .end_slice = UINT64_MAX};
	profile->parts = &fixture->parts;
#define ADD_PLACEHOLDER(id, type, member) assert_ok(vector_extend_to(&profile->member, 1));
	STORE_TABLES(ADD_PLACEHOLDER)
	const char *path = "/bin/app";
	ADD(runs, .host = "host");
	ADD(events, 1, "cpu-clock", "cpu-clock", .period = 1000, .is_clock = true);
	ADD(events, 1, "off-cpu", "off-cpu", .is_off_cpu = true);
	ADD(events, 1, "page-faults", "page-faults", .period = 1);
	ADD(apps, APP_PROGRAM, "app", .path = path);
	ADD(images, 1, IMAGE_FILE, MODE_USER, "app", .path = path);
	ADD(images, 1, IMAGE_FILE, MODE_USER, "libc.so", .path = "/lib/libc.so");
	for (int32_t task = 1; task <= TASKS; task++)
		ADD(tasks, 1, 100, 100 + task, "app", .app = 1);
	for (row_id id = MAIN; id < FUNCTIONS_END; id++) {
		ADD(symbols, functions[id].image, .name = functions[id].name, .named = true);
		ADD(frames, functions[id].image, .symbol = id);
		ADD(stacks, functions[id].caller, id);
	}
}

static void add_sample(struct fixture *fixture, row_id event, row_id stack, uint64_t count,
		       uint64_t weight)
{
	struct sample sample = {.event = event,
				.app = 1,
				.task = 1,
				.stack = stack,
				.count = count,
				.weight = weight};
	assert_ok(vector_push(&fixture->samples, sample));
}

static const struct selection *select_again(struct fixture *fixture)
{
	selection_deinit(&fixture->selection);
	assert_ok(selection_make(&fixture->profile, &fixture->options, &fixture->selection));
	return &fixture->selection;
}

static uint64_t weight_at(const struct selection *selection, row_id event, row_id stack)
{
	uint64_t weight = 0;
	selection_for_each(group, selection) {
		if (selection->columns.items[group->key.column].key.event == event &&
		    group->key.stack == stack)
			weight += group->cell.weight;
	}
	return weight;
}

static bool calls(row_id caller, row_id stack)
{
	while (stack && stack != caller)
		stack = functions[stack].caller;
	return stack;
}

static void random_filters_select_what_a_plain_loop_does(void **state)
{
	(void)state;
	uint64_t seed = 31;
	for (int round = 0; round < 300; round++) {
		struct fixture fixture DEINIT(fixture_deinit) = {0};
		fixture_init(&fixture);
		struct selection_options *options = &fixture.options;
		/* 0 leaves a filter out. */
		row_id task = (row_id)random_below(&seed, TASKS + 1);
		row_id focus = (row_id)random_below(&seed, FUNCTIONS_END);
		row_id excluded = (row_id)random_below(&seed, FUNCTIONS_END);
		options->focus = functions[focus].name;
		options->own_code_only = random_below(&seed, 2);
		if (random_below(&seed, 2)) {
			options->first_slice = random_below(&seed, SLICES / 2);
			options->end_slice = options->first_slice + 1 + random_below(&seed, SLICES);
		}
		if (task)
			assert_ok(spec_add_word(&fixture.spec,
						path_format("tid:%u", 100 + task).text));
		if (excluded)
			assert_ok(
				vector_push(&options->excluded_symbols, functions[excluded].name));
		uint64_t truth[FAULTS + 1][FUNCTIONS_END] = {0};
		for (int i = 0; i < 200; i++) {
			struct sample sample = {.app = 1, .count = 1};
			sample.slice = random_below(&seed, SLICES);
			sample.event = random_below(&seed, 2) ? CLOCK : FAULTS;
			sample.task = 1 + (row_id)random_below(&seed, TASKS);
			sample.stack = MAIN + (row_id)random_below(&seed, FUNCTIONS_END - MAIN);
			sample.weight = 1 + random_below(&seed, 1000);
			assert_ok(vector_push(&fixture.samples, sample));
			if ((!task || sample.task == task) &&
			    (!focus || calls(focus, sample.stack)) && sample.stack != excluded &&
			    sample.slice >= options->first_slice &&
			    sample.slice < options->end_slice &&
			    (!options->own_code_only || functions[sample.stack].image == PROGRAM))
				truth[sample.event][sample.stack] += sample.weight;
		}
		select_again(&fixture);
		vector_for_each(column, &fixture.selection.columns) {
			row_id event = column->key.event;
			uint64_t total = 0;
			for (row_id stack = MAIN; stack < FUNCTIONS_END; stack++) {
				assert_int_equal(weight_at(&fixture.selection, event, stack),
						 truth[event][stack]);
				total += truth[event][stack];
			}
			assert_int_equal(column->total.weight, total);
		}
		assert_int_equal(fixture.selection.columns.count, 2);
	}
}

static void off_cpu_time_joins_the_clock_unless_it_is_kept_apart(void **state)
{
	(void)state;
	struct fixture fixture DEINIT(fixture_deinit) = {0};
	fixture_init(&fixture);
	add_sample(&fixture, CLOCK, WORK, 3, 3000);
	add_sample(&fixture, OFF_CPU, BLOCK, 1, 7000);
	const struct selection *selection = select_again(&fixture);
	assert_true(is_wall_time(selection, selection->columns.items));
	assert_int_equal(selection->columns.items[0].total.weight, 10000);
	assert_int_equal(selection->columns.items[0].total.waiting, 7000);
	fixture.options.needed = BY_OFF_CPU;
	assert_int_equal(weight_at(select_again(&fixture), CLOCK, BLOCK), 0);
	assert_int_equal(weight_at(selection, OFF_CPU, BLOCK), 7000);
}

static void an_image_filter_moves_a_wait_to_its_caller_but_not_past_the_focus(void **state)
{
	(void)state;
	struct fixture fixture DEINIT(fixture_deinit) = {0};
	fixture_init(&fixture);
	add_sample(&fixture, CLOCK, USLEEP, 1, 1000);
	add_sample(&fixture, OFF_CPU, BLOCK, 1, 7000);
	assert_ok(spec_add_word(&fixture.spec, "image-exclude:libc.so"));
	static const row_id owners[FUNCTIONS_END] = {
		[0] = NAP,   [MAIN] = NAP,      [WORK] = 0,
		[NAP] = NAP, [USLEEP] = USLEEP, [BLOCK] = BLOCK};
	for (row_id focus = 0; focus < FUNCTIONS_END; focus++) {
		fixture.options.focus = functions[focus].name;
		select_again(&fixture);
		for (row_id stack = MAIN; stack < FUNCTIONS_END; stack++)
			assert_int_equal(weight_at(&fixture.selection, CLOCK, stack),
					 stack == owners[focus] ? 7000 : 0);
	}
}

static void threads_get_columns_until_they_are_merged(void **state)
{
	(void)state;
	struct fixture fixture DEINIT(fixture_deinit) = {0};
	fixture_init(&fixture);
	fixture.profile.runs.items[1].separate_thread = true;
	assert_ok(spec_add_word(&fixture.spec, "event:cpu-clock"));
	for (row_id task = TASKS; task; task--) {
		add_sample(&fixture, CLOCK, WORK, task, 1000 * (uint64_t)task);
		fixture.samples.items[fixture.samples.count - 1].task = task;
	}
	const struct selection *selection = select_again(&fixture);
	assert_int_equal(selection->columns.count, TASKS);
	selection_for_each(group, selection) {
		assert_int_equal(selection->columns.items[group->key.column].key.tid,
				 101 + group->key.column);
		assert_int_equal(group->cell.count, 1 + group->key.column);
	}
	fixture.options.merged = BY_PID | BY_THREAD;
	assert_int_equal(select_again(&fixture)->columns.count, 1);
	assert_int_equal(selection->columns.items[0].total.count, 6);
}

static void unequal_weights_are_noticed_even_outside_the_selection(void **state)
{
	(void)state;
	struct fixture fixture DEINIT(fixture_deinit) = {0};
	fixture_init(&fixture);
	fixture.options.focus = "work";
	add_sample(&fixture, CLOCK, WORK, 2, 2000);
	assert_false(select_again(&fixture)->columns.items[0].is_uneven);
	add_sample(&fixture, CLOCK, NAP, 10, 1000);
	const struct report_column *column = select_again(&fixture)->columns.items;
	assert_true(column->is_uneven);
	assert_int_equal(column->total.count, 2);
	assert_int_equal(column->all_samples, 12);
	assert_int_equal(column->all_weight, 3000);
}

/* The long wait is stored rounded up, so scaling to the true sum would leave the others nothing. */
static void the_shortest_waits_keep_a_length(void **state)
{
	(void)state;
	const uint64_t lengths[] = {1, 1, 995600, 1};
	struct time_layout layout = {.resolution = 100000, .has_weights = true};
	struct sample sample = {.count = ARRAY_LENGTH(lengths), .weight = 995603};
	unsigned char bytes[ARRAY_LENGTH(lengths) * LONGEST_SAMPLE_TIME];
	size_t size = time_layout_bytes(layout);
	for (size_t i = 0; i < sample.count; i++)
		time_list_put(layout, (struct sample_time){.weight = lengths[i]}, bytes + i * size);
	struct cursor list = cursor_over(bytes, sample.count * size);
	struct sample_time times[ARRAY_LENGTH(lengths)];
	assert_true(time_list_take(layout, &list, &sample, times));
	for (size_t i = 0; i < sample.count; i++)
		assert_int_equal(times[i].weight, lengths[i]);
}

static struct graph_arc only_arc(struct fixture *fixture)
{
	const struct selection *selection = select_again(fixture);
	struct call_graph graph DEINIT(call_graph_deinit) = CALL_GRAPH_OF(selection);
	assert_ok(call_graph_build(&graph, true));
	assert_ok(call_graph_add_arcs(&graph));
	assert_int_equal(graph.arcs.rows.count, 1);
	return *(const struct graph_arc *)table_at(&graph.arcs.rows, 0);
}

static void a_label_filter_chooses_the_timed_calls_of_a_call_graph(void **state)
{
	(void)state;
	struct fixture fixture DEINIT(fixture_deinit) = {0};
	fixture_init(&fixture);
	struct profile *profile = &fixture.profile;
	ADD(probes, .run = 1, .kind = PROBE_FUNCTION, .name = "work");
	ADD(labels, .key = "size", .value = "1");
	ADD(labels, .key = "size", .value = "2");
	ADD(timings, .probe = 1, .task = 1, .stack = WORK, .labels = 1, .calls = 3, .wall = 30);
	ADD(timings, .probe = 1, .task = 1, .stack = WORK, .labels = 2, .calls = 7, .wall = 70);
	assert_ok(spec_add_word(&fixture.spec, "size:1"));
	assert_ok(spec_find_labels(&fixture.spec, profile));
	struct graph_arc arc = only_arc(&fixture);
	assert_int_equal(arc.calls, 3);
	assert_int_equal(arc.probed_time, 30);
}

static void a_mode_filter_chooses_timed_calls(void **state)
{
	(void)state;
	struct fixture fixture DEINIT(fixture_deinit) = {0};
	fixture_init(&fixture);
	struct profile *profile = &fixture.profile;
	profile->images.items[LIBC].mode = MODE_KERNEL;
	ADD(probes, .run = 1, .name = "work");
	ADD(probes, .run = 1, .name = "block", .in_kernel = true);
	ADD(timings, .probe = 1, .task = 1, .stack = WORK, .calls = 3);
	ADD(timings, .probe = 2, .task = 1, .stack = BLOCK, .calls = 7);
	for (int in_kernel = 0; in_kernel < 2; in_kernel++) {
		assert_ok(spec_add_word(&fixture.spec, in_kernel ? "mode:kernel" : "mode:user"));
		struct timing_rows rows DEINIT(timing_rows_deinit) = {0};
		assert_ok(timing_rows_make(profile, &fixture.options, 0, CALLS_BY_FUNCTION, &rows));
		assert_int_equal(rows.sorted.count, 1);
		assert_int_equal(rows.sorted.items[0]->sum.calls, in_kernel ? 7 : 3);
		assert_int_equal(only_arc(&fixture).calls, in_kernel ? 7 : 3);
	}
}

int run_selection_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_shortest_waits_keep_a_length),
		cmocka_unit_test(a_label_filter_chooses_the_timed_calls_of_a_call_graph),
		cmocka_unit_test(a_mode_filter_chooses_timed_calls),
		cmocka_unit_test(random_filters_select_what_a_plain_loop_does),
		cmocka_unit_test(off_cpu_time_joins_the_clock_unless_it_is_kept_apart),
		cmocka_unit_test(an_image_filter_moves_a_wait_to_its_caller_but_not_past_the_focus),
		cmocka_unit_test(threads_get_columns_until_they_are_merged),
		cmocka_unit_test(unequal_weights_are_noticed_even_outside_the_selection),
	};
	return cmocka_run_group_tests_name("selection", tests, NULL, NULL);
}
