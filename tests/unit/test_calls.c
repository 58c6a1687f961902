/* Made-up probe hits go through the calls sink into a database, and come back as text. */
#include <inttypes.h>

#include "daemon/calls/calls.h"
#include "daemon/files/run_rows.h"
#include "daemon/pipeline/pipeline.h"
#include "lib/store/read/profile.h"
#include "tests/unit/unit.h"

enum {
	PID = 5000000, /* above any real one */
	FUNCTION_SIZE = 0x100,
	FRAME_SIZE = 0x40
};
#define START (100 * SECOND)
#define KERNEL_TEXT UINT64_C(0xffffffff9a000000)
#define KERNEL_STACK UINT64_C(0xffffc90000004000)

/* The first has no probe. The others' numbers are those of their probes. */
enum function {
	ROOT,
	OUTER,
	INNER,
	FUNCTIONS
};
static const char *const names[] = {"root", "outer", "inner"};

struct session {
	struct path database, kallsyms;
	struct probe_request request;
	struct call_arch arch;
	struct plan plan;
	struct store *store;
	struct finder finder;
	struct pipeline *pipeline;
	struct record_batch records;
};

static uint64_t address_of(enum function function)
{
	return KERNEL_TEXT + (uint64_t)function * FUNCTION_SIZE;
}

static void make_plan(struct session *session)
{
	session->arch.address_mask = UINT64_MAX;
	plan_init(&session->plan, &session->request);
	for (enum function function = OUTER; function < FUNCTIONS; function++) {
		struct planned_probe probe = {.row = {.name = names[function],
						      .image = "vmlinux",
						      .image_path = "vmlinux"},
					      .arch = &session->arch,
					      .ending = ENDING_RETURN_PROBE};
		assert_ok(vector_push(&session->plan.probes, probe));
		for (uint32_t is_return = 0; is_return < 2; is_return++) {
			struct site *site;
			assert_ok(plan_site(&session->plan,
					    (struct site_key){address_of(function), -1, is_return},
					    &session->arch, &site));
			site->function = function;
		}
	}
}

static void begin_with(struct session *session, void **state, uint64_t compaction_bytes,
		       struct probe_request request)
{
	*session = (struct session){.database = write_scratch_file(state, "test.db", ""),
				    .request = request};
	session->kallsyms = write_scratch_file(state, "kallsyms",
					       "ffffffff9a000000 T _stext\n"
					       "ffffffff9a000000 T root\n"
					       "ffffffff9a000100 T outer\n"
					       "ffffffff9a000200 T inner\n"
					       "ffffffff9a000300 T _etext\n");
	make_plan(session);
	assert_ok(store_create(session->database.text, "test.db"));
	assert_ok(store_open(session->database.text, "test.db", &session->store));
	struct run_description description = {.run = {"0", "host", "none", "arch", "cpu",
						      .command_line = "", .target = "",
						      .origin = ORIGIN_OPTIME}};
	struct run_ids ids;
	assert_ok(run_rows_begin(session->store, &description, &ids));
	struct pipeline_options options = {
		.writer.symbolizer = {.store = session->store,
				      .run = ids.run,
				      .finder = &session->finder,
				      .kallsyms_path = session->kallsyms.text,
				      .kernel_release = "none"},
		.start_time = START,
		.compaction_bytes = compaction_bytes};
	assert_ok(pipeline_create(&options, &session->pipeline));
	assert_ok(calls_add_sink(pipeline_sinks(session->pipeline),
				 &(struct calls_options){.plan = &session->plan}));
}

static void begin(struct session *session, void **state, uint64_t compaction_bytes)
{
	begin_with(session, state, compaction_bytes, (struct probe_request){0});
}

static struct record *add(struct session *session, uint64_t ms, enum record_type type, int tid)
{
	struct record record = {
		.time = START + ms * MILLISECOND, .type = type, .pid = PID, .tid = tid};
	assert_ok(record_batch_add(&session->records, record, NULL));
	return &session->records.all.items[session->records.all.count - 1];
}

static void enter(struct session *session, uint64_t ms, int tid, enum function function,
		  enum function caller, uint64_t depth)
{
	struct record *record = add(session, ms, RECORD_HIT, tid);
	record->event = HIT_KERNEL_ENTRY;
	record->hit.site = 2 * function - 1;
	record->hit.address = address_of(function);
	record->hit.return_address = address_of(caller) + 0x10;
	record->hit.stack_pointer = KERNEL_STACK - depth * FRAME_SIZE;
}

/* By then the return address has been popped. */
static void leave(struct session *session, uint64_t ms, int tid, enum function function,
		  uint64_t depth)
{
	struct record *record = add(session, ms, RECORD_HIT, tid);
	record->event = HIT_KERNEL_RETURN;
	record->hit.site = 2 * function;
	record->hit.address = address_of(function);
	record->hit.stack_pointer = KERNEL_STACK - depth * FRAME_SIZE + sizeof(uint64_t);
}

static const char *caller_of(const struct profile *profile, const struct timing *timing)
{
	const struct stack *caller =
		&profile->stacks.items[profile->stacks.items[timing->stack].parent];
	return profile->symbols.items[profile->frames.items[caller->frame].symbol].name;
}

static void add_line(const struct profile *profile, enum function caller, enum function function,
		     struct text *lines)
{
	struct timing sum = {0};
	for (row_id id = 1; id < profile->timings.count; id++) {
		const struct timing *row = &profile->timings.items[id];
		assert_true(row->timed <= row->calls);
		if (strcmp(profile->probes.items[row->probe].name, names[function]) != 0 ||
		    strcmp(caller_of(profile, row), names[caller]) != 0)
			continue;
		sum.calls += row->calls;
		sum.timed += row->timed;
		sum.wall += row->wall - row->recursive_wall;
		sum.self += row->self;
		sum.on_cpu += row->on_cpu - row->recursive_on_cpu;
	}
	if (sum.calls)
		text_add(lines,
			 "%s>%s calls %" PRIu64 " timed %" PRIu64 " wall %" PRIu64 " self %" PRIu64
			 " cpu %" PRIu64 "\n",
			 names[caller], names[function], sum.calls, sum.timed,
			 sum.wall / MILLISECOND, sum.self / MILLISECOND, sum.on_cpu / MILLISECOND);
}

static void release(struct session *session)
{
	pipeline_destroy(session->pipeline);
	store_close(session->store);
	finder_deinit(&session->finder);
	plan_deinit(&session->plan);
	record_batch_deinit(&session->records);
}

static void finish(struct session *session, uint64_t duration)
{
	assert_ok(pipeline_push(session->pipeline, &session->records));
	assert_ok(pipeline_finish(session->pipeline, START + duration));
	assert_ok(store_finish(session->store, duration));
	release(session);
}

/* Gives the number of task rows, of which each compaction adds some. */
static size_t expect(struct session *session, const char *expected)
{
	finish(session, 10 * SECOND);
	struct profile profile DEINIT(profile_deinit) = {0};
	struct text lines DEINIT(text_deinit) = {0};
	assert_ok(profile_add_file(&profile, session->database.text));
	assert_int_equal(profile.probes.count, FUNCTIONS);
	for (row_id id = 1; session->request.expressions.count && id < profile.timings.count;
	     id++) {
		const struct label *last = &profile.labels.items[profile.timings.items[id].labels];
		assert_string_equal(last->key, "arg2");
		assert_string_equal(last->value, "false");
		assert_string_equal(profile.labels.items[last->parent].value, "0x0");
	}
	for (enum function caller = ROOT; caller < FUNCTIONS; caller++) {
		for (enum function function = OUTER; function < FUNCTIONS; function++)
			add_line(&profile, caller, function, &lines);
	}
	assert_string_equal(text_string(&lines), expected);
	return profile.tasks.count - 1;
}

static void a_callee_is_taken_off_its_callers_own_time(void **state)
{
	struct session session;
	begin(&session, state, 0);
	enter(&session, 10, PID, OUTER, ROOT, 0);
	enter(&session, 20, PID, INNER, OUTER, 1);
	leave(&session, 50, PID, INNER, 1);
	leave(&session, 110, PID, OUTER, 0);
	expect(&session, "root>outer calls 1 timed 1 wall 100 self 70 cpu 100\n"
			 "outer>inner calls 1 timed 1 wall 30 self 30 cpu 30\n");
}

static void threads_are_paired_apart_and_sleep_is_no_cpu_time(void **state)
{
	struct session session;
	begin(&session, state, 0);
	enter(&session, 10, PID, OUTER, ROOT, 0);
	enter(&session, 20, PID + 1, INNER, ROOT, 0);
	add(&session, 30, RECORD_SUSPEND, PID);
	add(&session, 70, RECORD_RESUME, PID);
	leave(&session, 110, PID, OUTER, 0);
	leave(&session, 220, PID + 1, INNER, 0);
	expect(&session, "root>outer calls 1 timed 1 wall 100 self 100 cpu 60\n"
			 "root>inner calls 1 timed 1 wall 200 self 200 cpu 200\n");
}

static void recursion_counts_each_moment_once(void **state)
{
	struct session session;
	begin(&session, state, 0);
	enter(&session, 10, PID, OUTER, ROOT, 0);
	enter(&session, 20, PID, OUTER, OUTER, 1);
	leave(&session, 60, PID, OUTER, 1);
	leave(&session, 110, PID, OUTER, 0);
	expect(&session, "root>outer calls 1 timed 1 wall 60 self 60 cpu 60\n"
			 "outer>outer calls 1 timed 1 wall 40 self 40 cpu 40\n");
}

static void a_missed_exit_or_entry_spoils_no_other_call(void **state)
{
	struct session session;
	begin(&session, state, 0);
	leave(&session, 5, PID, INNER, 1);
	enter(&session, 10, PID, OUTER, ROOT, 0);
	enter(&session, 20, PID, INNER, OUTER, 1);
	leave(&session, 110, PID, OUTER, 0);
	expect(&session, "root>outer calls 1 timed 1 wall 100 self 100 cpu 100\n"
			 "outer>inner calls 1 timed 0 wall 0 self 0 cpu 0\n");
}

static void a_call_across_lost_records_is_counted_but_not_timed(void **state)
{
	struct session session;
	begin(&session, state, 0);
	enter(&session, 10, PID, OUTER, ROOT, 0);
	add(&session, 20, RECORD_LOSS, PID)->loss.count = 2;
	leave(&session, 110, PID, OUTER, 0);
	enter(&session, 200, PID, OUTER, ROOT, 0);
	leave(&session, 230, PID, OUTER, 0);
	expect(&session, "root>outer calls 2 timed 1 wall 30 self 30 cpu 30\n");
}

static void open_calls_are_carried_through_compactions(void **state)
{
	struct session session;
	begin(&session, state, 1);
	enter(&session, 10, PID, OUTER, ROOT, 0);
	enter(&session, 20, PID, INNER, OUTER, 1);
	leave(&session, 50, PID, INNER, 1);
	enter(&session, 1500, PID, INNER, OUTER, 1);
	leave(&session, 2500, PID, INNER, 1);
	leave(&session, 4010, PID, OUTER, 0);
	size_t tasks =
		expect(&session, "root>outer calls 1 timed 1 wall 4000 self 2970 cpu 4000\n"
				 "outer>inner calls 2 timed 2 wall 1030 self 1030 cpu 1030\n");
	assert_true(tasks > 1);
}

/* The stored calls that took `least_ms` or were not timed, and then how many others there are. */
static size_t expect_kept(struct session *session, uint64_t seconds, uint64_t least_ms,
			  const char *expected)
{
	finish(session, seconds * SECOND);
	struct profile profile DEINIT(profile_deinit) = {0};
	struct text lines DEINIT(text_deinit) = {0};
	size_t others = 0;
	assert_ok(profile_add_file(&profile, session->database.text));
	profile_for_each(call, &profile.calls) {
		const struct timing *timing = &profile.timings.items[call->timing];
		if (call->returned && call->wall < least_ms * MILLISECOND) {
			others++;
			continue;
		}
		text_add(&lines, "#%" PRIu64 " t%d %s>%s at %" PRIu64, call->rank,
			 profile.tasks.items[timing->task].tid - PID, caller_of(&profile, timing),
			 profile.probes.items[timing->probe].name, call->start / MILLISECOND);
		if (call->returned)
			text_add(&lines, " wall %" PRIu64, call->wall / MILLISECOND);
		if (call->omitted)
			text_add(&lines, " omitted %" PRIu64, call->omitted);
		text_add(&lines, "\n");
	}
	if (others)
		text_add(&lines, "%zu others\n", others);
	assert_string_equal(text_string(&lines), expected);
	return profile.tasks.count - 1;
}

static void call_leaf(struct session *session, uint64_t from, uint64_t to, int tid,
		      enum function caller, uint64_t depth)
{
	enter(session, from, tid, INNER, caller, depth);
	leave(session, to, tid, INNER, depth);
}

static void the_slowest_are_found_in_any_order(void **state)
{
	struct session session;
	begin_with(&session, state, 0, (struct probe_request){.slowest = 5});
	/* Each length from 0 to 100 comes once. */
	for (uint64_t i = 0; i < 101; i++)
		call_leaf(&session, 200 * i, 200 * i + i * 37 % 101, PID, ROOT, 0);
	expect_kept(&session, 30, 0,
		    "#1 t0 root>inner at 6000 wall 100\n"
		    "#2 t0 root>inner at 12000 wall 99\n"
		    "#3 t0 root>inner at 18000 wall 98\n"
		    "#4 t0 root>inner at 3800 wall 97\n"
		    "#5 t0 root>inner at 9800 wall 96\n");
}

static void the_slowest_outlive_compactions_and_their_threads(void **state)
{
	struct session session;
	begin_with(&session, state, 1, (struct probe_request){.slowest = 2});
	call_leaf(&session, 1, 5, PID, ROOT, 0);
	call_leaf(&session, 10, 510, PID + 1, ROOT, 0);
	add(&session, 520, RECORD_EXIT, PID + 1);
	enter(&session, 1100, PID, OUTER, ROOT, 0);
	call_leaf(&session, 1200, 1230, PID, OUTER, 1);
	call_leaf(&session, 2500, 2600, PID + 2, ROOT, 0);
	call_leaf(&session, 3500, 4500, PID, OUTER, 1);
	leave(&session, 6100, PID, OUTER, 0);
	size_t tasks = expect_kept(&session, 10, 0,
				   "#1 t0 outer>inner at 1200 wall 30\n"
				   "#1 t0 outer>inner at 3500 wall 1000\n"
				   "#1 t0 root>outer at 1100 wall 5000\n"
				   "#2 t1 root>inner at 10 wall 500\n");
	assert_true(tasks > 3);
}

static void an_untimed_call_displaces_no_timed_one(void **state)
{
	struct session session;
	begin_with(&session, state, 0, (struct probe_request){.slowest = 1});
	enter(&session, 10, PID, OUTER, ROOT, 0);
	add(&session, 20, RECORD_LOSS, PID)->loss.count = 2;
	call_leaf(&session, 30, 330, PID, OUTER, 1);
	leave(&session, 400, PID, OUTER, 0);
	call_leaf(&session, 500, 550, PID, ROOT, 0);
	/* This one is open only until its thread exits, and not to the end of the run. */
	enter(&session, 600, PID + 1, OUTER, ROOT, 0);
	add(&session, 610, RECORD_EXIT, PID + 1);
	expect_kept(&session, 10, 0,
		    "#1 t0 root>inner at 500 wall 50\n"
		    "#2 t0 outer>inner at 30 wall 300\n"
		    "#2 t0 root>outer at 10\n");
}

/* 45,003 calls lie beneath the outermost. */
static void make_crowded_call(struct session *session)
{
	enter(session, 10, PID, OUTER, ROOT, 0);
	for (int i = 0; i < 20000; i++)
		call_leaf(session, 20, 20, PID, OUTER, 1);
	enter(session, 30, PID, OUTER, OUTER, 1);
	for (int i = 0; i < 25000; i++)
		call_leaf(session, 40, 40, PID, OUTER, 2);
	call_leaf(session, 50, 70, PID, OUTER, 2);
	leave(session, 80, PID, OUTER, 1);
	call_leaf(session, 90, 95, PID, OUTER, 1);
	leave(session, 110, PID, OUTER, 0);
}

static void a_crowded_call_keeps_its_longest_callees_and_counts_the_rest(void **state)
{
	struct session session;
	begin_with(&session, state, 0, (struct probe_request){.slowest = 1});
	make_crowded_call(&session);
	expect_kept(&session, 10, 1,
		    "#1 t0 outer>inner at 50 wall 20\n"
		    "#1 t0 outer>outer at 30 wall 50 omitted 25000\n"
		    "#1 t0 outer>inner at 90 wall 5\n"
		    "#1 t0 root>outer at 10 wall 100 omitted 10003\n"
		    "9997 others\n");
}

static void fast_callees_crowd_out_no_slow_call(void **state)
{
	struct session session;
	begin_with(&session, state, 0,
		   (struct probe_request){.slower_than = 50 * MILLISECOND, .trace_limit = 3});
	make_crowded_call(&session);
	call_leaf(&session, 200, 249, PID, ROOT, 0);
	call_leaf(&session, 300, 350, PID, ROOT, 0);
	expect_kept(&session, 10, 1,
		    "#0 t0 outer>inner at 50 wall 20\n"
		    "#0 t0 outer>outer at 30 wall 50 omitted 24998\n"
		    "#0 t0 root>outer at 10 wall 100 omitted 20001\n"
		    "#0 t0 root>inner at 300 wall 50\n"
		    "2 others\n");
}

static void open_calls_keep_their_labels_through_compactions(void **state)
{
	struct session session;
	begin(&session, state, 1);
	assert_ok(expressions_parse(&session.request.expressions, &session.plan.strings, USE_LABEL,
				    "arg1,arg2"));
	struct probe_fetches fetches = {.expressions = {{FETCH_REGISTER, VALUE_ADDRESS, .bits = 64},
							{FETCH_REGISTER, VALUE_BOOL, .bits = 8}}};
	vector_for_each(probe, &session.plan.probes)
		probe->fetches = &fetches;
	enter(&session, 10, PID, OUTER, ROOT, 0);
	enter(&session, 1500, PID, INNER, OUTER, 1);
	leave(&session, 2500, PID, INNER, 1);
	leave(&session, 4010, PID, OUTER, 0);
	size_t tasks =
		expect(&session, "root>outer calls 1 timed 1 wall 4000 self 3000 cpu 4000\n"
				 "outer>inner calls 1 timed 1 wall 1000 self 1000 cpu 1000\n");
	assert_true(tasks > 1);
}

int run_calls_tests(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_callee_is_taken_off_its_callers_own_time),
		SCRATCH_TEST(threads_are_paired_apart_and_sleep_is_no_cpu_time),
		SCRATCH_TEST(recursion_counts_each_moment_once),
		SCRATCH_TEST(a_missed_exit_or_entry_spoils_no_other_call),
		SCRATCH_TEST(a_call_across_lost_records_is_counted_but_not_timed),
		SCRATCH_TEST(open_calls_keep_their_labels_through_compactions),
		SCRATCH_TEST(open_calls_are_carried_through_compactions),
		SCRATCH_TEST(the_slowest_are_found_in_any_order),
		SCRATCH_TEST(the_slowest_outlive_compactions_and_their_threads),
		SCRATCH_TEST(an_untimed_call_displaces_no_timed_one),
		SCRATCH_TEST(a_crowded_call_keeps_its_longest_callees_and_counts_the_rest),
		SCRATCH_TEST(fast_callees_crowd_out_no_slow_call),
	};
	return cmocka_run_group_tests_name("calls", tests, NULL, NULL);
}
