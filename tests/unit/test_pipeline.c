/* Made-up records go through the pipeline into a database, and come back as text. */
#include <inttypes.h>
#include <link.h>
#include <linux/perf_event.h>
#include <sys/auxv.h>

#include "daemon/pipeline/pipeline.h"
#include "daemon/records/branch_stack.h"
#include "daemon/records/event_fields.h"
#include "daemon/sinks/branches.h"
#include "daemon/sinks/counts.h"
#include "daemon/sinks/off_cpu.h"
#include "lib/base/clock.h"
#include "lib/store/read/profile.h"
#include "lib/symbols/find/binary.h"
#include "tests/unit/unit.h"

/* Above any real pid, so that nothing is found in /proc. */
enum {
	PID = 5000000,
	PERIOD = 1000
};
#define START (100 * SECOND)
#define KERNEL_TEXT UINT64_C(0xffffffff9a000000)

struct replay {
	struct path database, kallsyms;
	struct store *store;
	struct finder finder;
	struct pipeline *pipeline;
	struct record_batch records;
	struct field_plan fields;
	struct stack_arena arena;
};

static void begin_compacting(struct replay *replay, void **state, uint64_t compaction_bytes)
{
	*replay = (struct replay){.database = path_format("%s/test.db", (char *)*state),
				  .arena = STACK_ARENA_EMPTY};
	replay->kallsyms = write_scratch_file(state, "kallsyms",
					      "ffffffff9a000000 T _stext\n"
					      "ffffffff9a000000 T default_idle\n"
					      "ffffffff9a000100 T net_rx_action\n"
					      "ffffffff9a000180 T asm_sysvec_timer\n"
					      "ffffffff9a000200 T _etext\n");
	if (access(replay->database.text, F_OK))
		assert_ok(store_create(write_scratch_file(state, "test.db", "").text, "test.db"));
	assert_ok(store_open(replay->database.text, "test.db", &replay->store));
	struct run run = {"0", "host", "none", "arch", "cpu", .command_line = "", .target = ""};
	struct pipeline_options options = {
		.writer.symbolizer = {.store = replay->store,
				      .finder = &replay->finder,
				      .kallsyms_path = replay->kallsyms.text,
				      .kernel_release = "none"},
		.start_time = START,
		.compaction_bytes = compaction_bytes,
	};
	assert_ok(store_begin_run(replay->store, &run, &options.writer.symbolizer.run));
	struct event event = {options.writer.symbolizer.run, "e", "e", "", .period = PERIOD};
	assert_ok(store_put(replay->store, &event, &options.writer.first_event));
	assert_ok(pipeline_create(&options, &replay->pipeline));
	assert_ok(counts_add_sink(pipeline_sinks(replay->pipeline), &replay->fields, NULL));
}

static void begin(struct replay *replay, void **state)
{
	begin_compacting(replay, state, 0);
}

static void push(struct replay *replay, uint64_t horizon)
{
	replay->records.horizon = START + horizon;
	assert_ok(pipeline_push(replay->pipeline, &replay->records));
}

static void abandon(struct replay *replay)
{
	pipeline_destroy(replay->pipeline);
	store_close(replay->store);
	finder_deinit(&replay->finder);
	record_batch_deinit(&replay->records);
	field_plan_deinit(&replay->fields);
	stack_arena_deinit(&replay->arena);
}

static void finish(struct replay *replay, uint64_t end)
{
	push(replay, 0);
	assert_ok(pipeline_finish(replay->pipeline, START + end));
	assert_ok(store_finish(replay->store, end));
	abandon(replay);
}

static struct record at(uint64_t time, enum record_type type, int pid, int tid)
{
	return (struct record){.time = START + time, .type = type, .pid = pid, .tid = tid};
}

static void map(struct replay *replay, uint64_t time, int pid, const char *path)
{
	struct mapped_file file = {.start = 0x1000, .size = 0x1000, .inode = 1};
	assert_ok(record_batch_add_map(&replay->records, at(time, RECORD_MAP, pid, pid), &file,
				       path));
}

static void exec(struct replay *replay, uint64_t time, int pid, const char *path)
{
	assert_ok(record_batch_add(&replay->records, at(time, RECORD_EXEC, pid, pid),
				   base_name(path)));
	map(replay, time, pid, path);
}

static void spawn(struct replay *replay, uint64_t time, int parent, int pid, int tid)
{
	struct record record = at(time, RECORD_FORK, pid, tid);
	record.parent.pid = record.parent.tid = parent;
	assert_ok(record_batch_add(&replay->records, record, NULL));
}

static struct record *sample(struct replay *replay, uint64_t time, int pid, uint64_t address)
{
	struct record record = at(time, RECORD_SAMPLE, pid, pid);
	record.sample.address = address;
	record.sample.period = PERIOD;
	record.sample.mode = address >> 63 ? MODE_KERNEL : MODE_USER;
	assert_ok(record_batch_add(&replay->records, record, NULL));
	return &replay->records.all.items[replay->records.all.count - 1];
}

struct read_back {
	struct profile profile;
	struct text rows;
	uint64_t count, weight, last_slice;
	row_id last_stack, last_labels;
};

static void reading_deinit(struct read_back *reading)
{
	profile_deinit(&reading->profile);
	text_deinit(&reading->rows);
}

static struct error *describe(void *context, const struct sample *row)
{
	struct read_back *reading = context;
	const struct profile *profile = &reading->profile;
	const struct frame *frame = &profile->frames.items[profile->stacks.items[row->stack].frame];
	const struct image *image = &profile->images.items[frame->image];
	const struct app *app = &profile->apps.items[row->app];
	const char *symbol = profile->symbols.items[frame->symbol].name;
	text_add(&reading->rows, "%" PRIu64 " %s %s %s%s%s\n", row->count,
		 cpu_mode_names[sample_mode(app, image, frame)], app->name, image->name,
		 symbol ? " " : "", or_empty(symbol));
	reading->count += row->count;
	reading->weight += row->weight;
	reading->last_slice = row->slice;
	reading->last_stack = row->stack;
	reading->last_labels = row->labels;
	return NULL;
}

static void read_back(const struct replay *replay, bool detailed, struct read_back *reading)
{
	assert_ok(profile_add_file(&reading->profile, replay->database.text));
	assert_ok(profile_scan(&reading->profile, &(struct profile_scan){.detailed = detailed,
									 .end_slice = UINT64_MAX,
									 .on_sample = describe,
									 .context = reading}));
}

static void expect_rows(struct replay *replay, const char *expected)
{
	finish(replay, 10 * SECOND);
	struct read_back reading DEINIT(reading_deinit) = {0};
	read_back(replay, true, &reading);
	assert_string_equal(text_string(&reading.rows), expected);
}

static void a_sample_read_before_its_mapping_waits_for_it(void **state)
{
	struct replay replay;
	begin(&replay, state);
	exec(&replay, 1, PID, "/missing/app");
	sample(&replay, 5, PID, 0x1010);
	sample(&replay, 20, PID, 0x1010);
	push(&replay, 8);
	map(&replay, 10, PID, "/missing/plugin.so");
	expect_rows(&replay, "1 user app app\n1 user app plugin.so\n");
}

static void a_late_or_unmapped_sample_is_not_guessed_at(void **state)
{
	struct replay replay;
	begin(&replay, state);
	exec(&replay, 1, PID, "/missing/app");
	map(&replay, 10, PID, "/missing/plugin.so");
	push(&replay, 50);
	sample(&replay, 5, PID, 0x1010);
	sample(&replay, 60, PID, 0x9999);
	expect_rows(&replay, "1 user app [late]\n1 user app [unknown]\n");
}

static void a_reused_pid_starts_from_its_new_parent(void **state)
{
	struct replay replay;
	begin(&replay, state);
	exec(&replay, 1, PID, "/missing/parent");
	exec(&replay, 2, PID + 1, "/missing/old");
	assert_ok(record_batch_add(&replay.records, at(3, RECORD_EXIT, PID + 1, PID + 1), NULL));
	sample(&replay, 4, PID + 1, KERNEL_TEXT + 0x100);
	spawn(&replay, 5, PID, PID + 1, PID + 1);
	exec(&replay, 6, PID, "/missing/other");
	sample(&replay, 7, PID + 1, 0x1010);
	expect_rows(&replay, "1 kernel old kallsyms net_rx_action\n1 user parent parent\n");
}

static void maps_outlive_the_main_thread(void **state)
{
	struct replay replay;
	begin(&replay, state);
	exec(&replay, 1, PID, "/missing/app");
	spawn(&replay, 2, PID, PID, PID + 1);
	assert_ok(record_batch_add(&replay.records, at(3, RECORD_EXIT, PID, PID), NULL));
	for (uint64_t second = 1; second < 9; second++)
		push(&replay, second * SECOND);
	sample(&replay, 9 * SECOND, PID, 0x1010)->tid = PID + 1;
	expect_rows(&replay, "1 user app app\n");
}

static void idle_interrupt_and_guest_samples_stand_apart(void **state)
{
	struct replay replay;
	begin(&replay, state);
	sample(&replay, 1, 0, KERNEL_TEXT + 0x10);
	sample(&replay, 2, 0, KERNEL_TEXT + 0x110);
	sample(&replay, 3, 0, KERNEL_TEXT + 0x210);
	exec(&replay, 4, PID, "/missing/qemu");
	sample(&replay, 5, PID, KERNEL_TEXT + 0x110)->sample.mode = MODE_GUEST;
	expect_rows(&replay, "1 idle swapper kallsyms default_idle\n"
			     "1 kernel swapper kallsyms net_rx_action\n"
			     "1 kernel swapper [unknown kernel code]\n"
			     "1 guest qemu [guest]\n");
}

static void a_thread_with_two_sets_of_events_counts_once(void **state)
{
	struct replay replay;
	begin(&replay, state);
	exec(&replay, 1, PID, "/missing/app");
	for (uint32_t i = 0; i < 10; i++)
		sample(&replay, 2 + i, PID, 0x1010)->sample.origin = 1 + i % 2;
	expect_rows(&replay, "5 user app app\n");
}

static void only_an_interrupted_frame_keeps_its_own_address(void **state)
{
	struct replay replay;
	struct stack_arena arena DEINIT(stack_arena_deinit) = STACK_ARENA_EMPTY;
	begin(&replay, state);
	/* Both addresses below the leaf are the first of net_rx_action. */
	const uint64_t chain[] = {PERF_CONTEXT_KERNEL, KERNEL_TEXT + 0x190, KERNEL_TEXT + 0x100,
				  KERNEL_TEXT + 0x100};
	struct sampled_stack *stack = stack_arena_take(&arena, ARRAY_LENGTH(chain), 0);
	memcpy(stack->chain, chain, sizeof(chain));
	sample(&replay, 1, PID, chain[1])->sample.stack = stack;
	finish(&replay, SECOND);

	struct read_back reading DEINIT(reading_deinit) = {0};
	read_back(&replay, true, &reading);
	const struct profile *profile = &reading.profile;
	struct text names DEINIT(text_deinit) = {0};
	for (row_id id = reading.last_stack; id; id = profile->stacks.items[id].parent) {
		const struct frame *frame = &profile->frames.items[profile->stacks.items[id].frame];
		text_add_item(&names, " ", profile->symbols.items[frame->symbol].name);
	}
	assert_string_equal(names.data, "asm_sysvec_timer net_rx_action default_idle");
}

static void tasks_outside_our_pid_namespace_share_no_mappings(void **state)
{
	struct replay replay;
	begin(&replay, state);
	exec(&replay, 1, 0, "/missing/other");
	sample(&replay, 2, 0, 0x1010);
	expect_rows(&replay, "1 user swapper [unknown]\n");
}

/* The first page of this program's code, as a file is taken only if its segments fit. */
static struct mapped_file own_code(int fd)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the address comes */
	const ElfW(Phdr) *segment = (const void *)getauxval(AT_PHDR);
	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	uint64_t page = getauxval(AT_PAGESZ);
	return (struct mapped_file){.start = segment->p_vaddr & -page,
				    .size = page,
				    .offset = segment->p_offset & -page,
				    .build_id = binary_read_build_id(fd)};
}

static void a_program_that_recurs_is_stored_once(void **state)
{
	struct replay replay;
	begin(&replay, state);
	struct path self = path_absolute("/proc/self/exe");
	int fd CLEANUP(close) = open_regular(self.text);
	struct mapped_file file = own_code(fd);
	for (uint64_t second = 0; second < 30; second++) {
		uint64_t time = second * SECOND + 1;
		int pid = PID + (int)second;
		if (second % 10 == 0) {
			assert_ok(record_batch_add_map(
				&replay.records, at(time, RECORD_MAP, pid, pid), &file, self.text));
			sample(&replay, time + 1, pid, file.start + 0x10);
			assert_ok(record_batch_add(&replay.records,
						   at(time + 2, RECORD_EXIT, pid, pid), NULL));
		}
		push(&replay, (second + 1) * SECOND);
	}
	finish(&replay, 30 * SECOND);
	struct read_back reading DEINIT(reading_deinit) = {0};
	read_back(&replay, true, &reading);
	assert_int_equal(reading.count, 3);
	assert_int_equal(reading.profile.images.count - 1, 1);
	assert_int_equal(reading.profile.frames.count - 1, 1);
}

static void the_last_switch_of_a_released_thread_begins_no_wait(void **state)
{
	struct replay replay;
	begin(&replay, state);
	assert_ok(off_cpu_add_sink(pipeline_sinks(replay.pipeline),
				   &(struct off_cpu_options){.clock_event = NO_EVENT}));
	exec(&replay, 1, PID, "/missing/app");
	sample(&replay, SECOND / 4, PID, KERNEL_TEXT + 0x110)->sample.is_off_cpu = true;
	struct record *last = sample(&replay, SECOND / 2, PID, KERNEL_TEXT + 0x110);
	last->sample.is_off_cpu = true;
	last->tid = -1;
	finish(&replay, 3 * SECOND / 4);
	struct read_back reading DEINIT(reading_deinit) = {0};
	read_back(&replay, true, &reading);
	assert_int_equal(reading.weight, SECOND / 2);
}

static void totals_equal_the_samples_across_a_crash_and_an_append(void **state)
{
	enum {
		SECONDS = 150,
		EACH_SECOND = 40
	};
	struct replay replay;
	uint64_t seed = 6;
	for (int run = 0; run < 2; run++) {
		begin(&replay, state);
		exec(&replay, 0, PID, "/missing/app");
		for (uint64_t second = 0; second < SECONDS; second++) {
			for (int i = 0; i < EACH_SECOND; i++)
				sample(&replay,
				       second * SECOND + 1 + random_below(&seed, SECOND - 1), PID,
				       0x1000 + random_below(&seed, 30))
					->cpu = i % 3;
			push(&replay, (second + 1) * SECOND);
		}
		if (run == 0)
			abandon(&replay);
		else
			finish(&replay, SECONDS * SECOND);
	}
	struct read_back totals DEINIT(reading_deinit) = {0}, all DEINIT(reading_deinit) = {0};
	read_back(&replay, false, &totals);
	read_back(&replay, true, &all);
	assert_int_equal(all.count, 2 * SECONDS * EACH_SECOND);
	assert_int_equal(all.weight, all.count * PERIOD);
	assert_int_equal(totals.count, all.count);
	assert_int_equal(totals.weight, all.weight);
	assert_int_equal(all.last_slice, all.profile.runs.items[2].first_slice + SECONDS - 1);
	assert_true(totals.rows.length < all.rows.length / 4);
	assert_false(all.profile.runs.items[1].finished);
	assert_true(all.profile.runs.items[2].finished);
}

static void totals_that_would_repeat_the_samples_are_left_out(void **state)
{
	enum {
		ADDRESSES = 900
	};
	/* The longest has had totals since its sixtieth second, which must be brought up to date.
	 */
	static const int repeats[] = {1, 3, 61, 1};
	struct replay replay;
	for (size_t run = 0; run < ARRAY_LENGTH(repeats); run++) {
		begin(&replay, state);
		exec(&replay, 0, PID, "/missing/app");
		for (int second = 0; second < repeats[run]; second++) {
			for (uint64_t i = 0; i < ADDRESSES; i++)
				sample(&replay, (uint64_t)second * SECOND + 1 + i, PID, 0x1000 + i);
		}
		finish(&replay, (uint64_t)repeats[run] * SECOND);
	}
	struct read_back totals DEINIT(reading_deinit) = {0};
	read_back(&replay, false, &totals);
	assert_int_equal(totals.count, 66 * ADDRESSES);
	for (size_t run = 0; run < ARRAY_LENGTH(repeats); run++) {
		const struct run *row = &totals.profile.runs.items[run + 1];
		assert_int_equal(row->totals_until,
				 repeats[run] > 1 ? INT64_MAX : row->first_slice);
	}
}

static void compacted_tables_keep_processes_and_pending_mappings(void **state)
{
	struct replay replay;
	begin_compacting(&replay, state, 1);
	exec(&replay, 1, PID + 1, "/missing/brief");
	assert_ok(record_batch_add(&replay.records, at(2, RECORD_EXIT, PID + 1, PID + 1), NULL));
	exec(&replay, 3, PID, "/missing/app");
	sample(&replay, 4, PID, 0x1010);
	sample(&replay, 7 * SECOND, PID, 0x1010);
	sample(&replay, 8 * SECOND, PID, KERNEL_TEXT + 0x110);
	map(&replay, 9 * SECOND, PID, "/missing/plugin.so");
	sample(&replay, 9 * SECOND + 1, PID, 0x1010);
	expect_rows(&replay, "1 user app app\n1 user app app\n1 kernel app kallsyms net_rx_action\n"
			     "1 user app plugin.so\n");
	struct read_back totals DEINIT(reading_deinit) = {0};
	read_back(&replay, false, &totals);
	assert_int_equal(totals.count, 4);
	/* The one thread was stored anew each time. */
	assert_int_equal(totals.profile.tasks.count, 1 + 4);
}

/* A tracepoint whose record is one field of eight bytes. */
static void declare_field(struct replay *replay, const char *declaration, const char *print_fmt)
{
	struct text format DEINIT(text_deinit) = {0};
	text_add(&format,
		 "name: test\nID: 9\nformat:\n"
		 "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		 "\tfield:%s;\toffset:0;\tsize:8;\tsigned:0;\n\nprint fmt: %s\n",
		 declaration, print_fmt);
	assert_ok(field_plan_add_event(&replay->fields, 0, "test", format.data));
}

static void hit(struct replay *replay, uint64_t time, uint64_t field)
{
	struct record *record = sample(replay, time, PID, 0x1010);
	record->values = stack_arena_take_values(&replay->arena, 2);
	assert_non_null(record->values);
	record->values->items[0] = sizeof(field);
	record->values->items[1] = field;
}

static size_t count_labels(const struct profile *profile, const char *value)
{
	size_t count = 0;
	profile_for_each(label, &profile->labels)
		count += !strcmp(label->value, value);
	return count;
}

static void a_compaction_keeps_which_values_were_admitted(void **state)
{
	struct replay replay;
	begin_compacting(&replay, state, 1);
	declare_field(&replay, "unsigned long f", "\"%lu\", REC->f");
	assert_ok(field_plan_add_key(&replay.fields, "f"));
	exec(&replay, 1, PID, "/missing/app");
	for (uint64_t i = 0; i <= MAX_LABEL_VALUES; i++)
		hit(&replay, 2 + i, i);
	hit(&replay, 2 * SECOND, MAX_LABEL_VALUES);
	hit(&replay, 3 * SECOND, 5);
	finish(&replay, 4 * SECOND);
	struct read_back reading DEINIT(reading_deinit) = {0};
	read_back(&replay, true, &reading);
	assert_int_equal(reading.profile.tasks.count, 1 + 3); /* so it did compact */
	assert_int_equal(count_labels(&reading.profile, path_format("%d", MAX_LABEL_VALUES).text),
			 0);
	assert_string_equal(reading.profile.labels.items[reading.last_labels].value, "5");
}

static void expect_unnamed_field(void **state, const char *declaration, const char *print_fmt,
				 const char *expected)
{
	struct replay replay;
	struct text left_out DEINIT(text_deinit) = {0};
	begin(&replay, state);
	declare_field(&replay, declaration, print_fmt);
	assert_ok(field_plan_add_usual_keys(&replay.fields, &left_out));
	exec(&replay, 1, PID, "/missing/app");
	hit(&replay, 2, KERNEL_TEXT + 0x110);
	finish(&replay, SECOND);
	struct read_back reading DEINIT(reading_deinit) = {0};
	read_back(&replay, true, &reading);
	assert_string_equal(reading.profile.labels.items[reading.last_labels].value, expected);
}

static void no_field_that_was_not_named_keeps_a_kernel_address(void **state)
{
	expect_unnamed_field(state, "unsigned long __probe_ip", "\"(%lx)\", REC->__probe_ip",
			     "[kernel]");
	expect_unnamed_field(state, "unsigned long f", "\"%lu\", REC->f", HIDDEN_LABEL_VALUE);
	expect_unnamed_field(state, "const char * f", "\"%s\", REC->f", HIDDEN_LABEL_VALUE);
}

static void branch_to(struct replay *replay, uint64_t time, uint64_t target)
{
	uint64_t entry[] = {0x1100, target, 0};
	assert_ok(branch_stack_keep(sample(replay, time, PID, 0x1010), PERF_SAMPLE_BRANCH_ANY,
				    cursor_over(entry, sizeof(entry)), &replay->arena,
				    &replay->records));
}

static void an_edge_keeps_its_row_until_a_rotation(void **state)
{
	struct replay replay;
	begin_compacting(&replay, state, 1);
	assert_ok(branches_add_sink(pipeline_sinks(replay.pipeline)));
	exec(&replay, 0, PID, "/none/app");
	branch_to(&replay, 1, 0x1200);
	struct record rotation = at(2, RECORD_ROTATE, 0, 0);
	assert_non_null(rotation.point = calloc(1, sizeof(*rotation.point)));
	assert_ok(record_batch_add(&replay.records, rotation, NULL));
	for (uint64_t second = 0; second < 4; second++) {
		/* First, so that the other edge's frames would get other numbers. */
		if (second)
			branch_to(&replay, second * SECOND + 3, KERNEL_TEXT + 0x100);
		branch_to(&replay, second * SECOND + 4, 0x1200);
	}
	finish(&replay, 4 * SECOND);

	struct profile profile DEINIT(profile_deinit) = {0};
	struct text rows DEINIT(text_deinit) = {0};
	assert_ok(profile_add_file(&profile, replay.database.text));
	assert_true(profile.tasks.count > 1 + 2); /* so it did compact */
	profile_for_each(branch, &profile.branches) {
		const struct frame *from = &profile.frames.items[branch->from];
		const struct frame *to = &profile.frames.items[branch->to];
		text_add(&rows, "%" PRIx64 ">%s:%" PRIx64 "=%" PRIu64 " ", from->address,
			 profile.images.items[to->image].name, to->address, branch->count);
	}
	assert_string_equal(text_string(&rows), "100>app:200=1 100>app:200=4 100>kallsyms:100=3 ");
}

int run_pipeline_tests(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_sample_read_before_its_mapping_waits_for_it),
		SCRATCH_TEST(a_late_or_unmapped_sample_is_not_guessed_at),
		SCRATCH_TEST(a_reused_pid_starts_from_its_new_parent),
		SCRATCH_TEST(maps_outlive_the_main_thread),
		SCRATCH_TEST(idle_interrupt_and_guest_samples_stand_apart),
		SCRATCH_TEST(a_thread_with_two_sets_of_events_counts_once),
		SCRATCH_TEST(only_an_interrupted_frame_keeps_its_own_address),
		SCRATCH_TEST(tasks_outside_our_pid_namespace_share_no_mappings),
		SCRATCH_TEST(a_program_that_recurs_is_stored_once),
		SCRATCH_TEST(compacted_tables_keep_processes_and_pending_mappings),
		SCRATCH_TEST(a_compaction_keeps_which_values_were_admitted),
		SCRATCH_TEST(an_edge_keeps_its_row_until_a_rotation),
		SCRATCH_TEST(no_field_that_was_not_named_keeps_a_kernel_address),
		SCRATCH_TEST(the_last_switch_of_a_released_thread_begins_no_wait),
		SCRATCH_TEST(totals_equal_the_samples_across_a_crash_and_an_append),
		SCRATCH_TEST(totals_that_would_repeat_the_samples_are_left_out),
	};
	return cmocka_run_group_tests_name("pipeline", tests, NULL, NULL);
}
