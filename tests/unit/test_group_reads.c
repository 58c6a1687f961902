/* Samples that read their group, from made-up records. Each CPU has a leader and one member. */
#include "daemon/records/decode.h"
#include "tests/unit/unit.h"

enum {
	PERIOD = 1000,
	CPUS = 2
};

struct fixture {
	struct decoder decoder;
	struct group_reads reads;
	uint64_t time;
};

struct copy {
	int cpu;
	uint64_t tid, stream_id;
};

static uint64_t id_of(int cpu, int event)
{
	return 10 + 2 * (uint64_t)cpu + (uint64_t)event;
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
	if (!fixture)
		return -1;
	fixture->decoder = (struct decoder){.streams = TABLE_OF(struct stream),
					    .id_layout = BASE_SAMPLE_TYPE,
					    .group_reads = &fixture->reads};
	for (int i = 0; i < 2 * CPUS; i++) {
		struct stream stream = {.key = id_of(i / 2, i % 2),
					.sample_type = BASE_SAMPLE_TYPE | PERF_SAMPLE_STREAM_ID |
						       PERF_SAMPLE_READ,
					.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
					.makes = RECORD_SAMPLE,
					.event = (uint32_t)i % 2,
					.reads_group = i % 2 == 0,
					.is_inherited = true,
					.period = PERIOD};
		struct stream *entry = table_upsert(&fixture->decoder.streams, &stream.key, NULL);
		if (!entry)
			return -1;
		*entry = stream;
	}
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	table_deinit(&fixture->decoder.streams);
	group_reads_deinit(&fixture->reads);
	free(fixture);
	return 0;
}

static void send(struct fixture *fixture, uint32_t type, uint64_t *words, size_t size,
		 uint64_t weights[2])
{
	struct record_batch records DEINIT(record_batch_deinit) = {0};
	memcpy(words, &(struct perf_event_header){type, PERF_RECORD_MISC_USER, (uint16_t)size}, 8);
	assert_ok(decode_record(&fixture->decoder, words, size, 0, &records));
	vector_for_each(record, &records.all) {
		if (weights && record->type == RECORD_SAMPLE)
			weights[record->event] += record->sample.period;
	}
}

/* The record's own words are enough for LOST, UNTHROTTLE and EXIT. */
static void send_other(struct fixture *fixture, uint32_t type, struct copy copy)
{
	uint64_t task = copy.tid << 32 | copy.tid, time = ++fixture->time;
	uint64_t third = type == PERF_RECORD_UNTHROTTLE ? copy.stream_id : time;
	uint64_t words[] = {0, task, task, third, task, time, copy.stream_id, id_of(copy.cpu, 0)};
	send(fixture, type, words, sizeof(words), NULL);
}

/* The numbers are the two counters' values, and then the two weights that are expected. */
static void expect(struct fixture *fixture, struct copy copy, const uint64_t numbers[4])
{
	uint64_t leader = id_of(copy.cpu, 0), weights[2] = {0};
	uint64_t words[] = {0,
			    leader,
			    0x1000,
			    copy.tid << 32 | copy.tid,
			    ++fixture->time,
			    copy.stream_id,
			    2,
			    numbers[0],
			    leader,
			    numbers[1],
			    id_of(copy.cpu, 1)};
	send(fixture, PERF_RECORD_SAMPLE, words, sizeof(words), weights);
	assert_int_equal(weights[0], numbers[2]);
	assert_int_equal(weights[1], numbers[3]);
}

#define EXPECT(copy, ...) expect(*state, copy, (const uint64_t[]){__VA_ARGS__})

static const struct copy first = {0, 100, 50}, moved = {1, 100, 51}, child = {0, 101, 52};

static void each_copy_of_a_counter_has_its_own_differences(void **state)
{
	EXPECT(first, 1000, 30, 1000, 30);
	EXPECT(moved, 1010, 500, 1010, 500);
	EXPECT(child, 1020, 700, 1020, 700);
	EXPECT(first, 2000, 30, 1000, 0);
	EXPECT(moved, 2000, 505, 990, 5);
	/* exec gives a thread another tid, and later another thread gets the same one. */
	EXPECT(((struct copy){0, 100, 52}), 2020, 710, 1000, 10);
	EXPECT(((struct copy){0, 101, 60}), 3000, 900, 3000, 900);
}

static void a_sample_before_the_recording_only_sets_the_start(void **state)
{
	((struct fixture *)*state)->decoder.first_sample_time = 2;
	EXPECT(first, 9000, 800, 0, 0);
	EXPECT(first, 10000, 830, 1000, 30);
}

static void lost_samples_are_not_charged_to_the_next(void **state)
{
	EXPECT(first, 1000, 30, 1000, 30);
	EXPECT(child, 1000, 30, 1000, 30);
	send_other(*state, PERF_RECORD_LOST, first);
	EXPECT(first, 11000, 530, 1000, 50);
	EXPECT(child, 2100, 60, 1100, 30);
	/* With no loss, a long gap is a timer's ticks in the other mode, and its events are real.
	 */
	EXPECT(first, 14000, 630, 3000, 100);
}

static void an_interval_with_a_throttle_is_dropped(void **state)
{
	EXPECT(first, 1000, 30, 1000, 30);
	EXPECT(child, 1000, 30, 1000, 30);
	send_other(*state, PERF_RECORD_UNTHROTTLE, first);
	EXPECT(child, 2000, 70, 1000, 40);
	EXPECT(first, 2000, 9030, 0, 0);
	EXPECT(first, 3000, 9060, 1000, 30);
}

static void a_thread_is_forgotten_a_pass_after_its_exit(void **state)
{
	struct fixture *fixture = *state;
	EXPECT(first, 1000, 30, 1000, 30);
	EXPECT(moved, 1000, 30, 1000, 30);
	EXPECT(child, 1000, 30, 1000, 30);
	fixture->time += 10;
	send_other(fixture, PERF_RECORD_EXIT, first);
	group_reads_end_pass(&fixture->reads);
	fixture->time -= 10;
	EXPECT(moved, 2000, 35, 1000, 5);
	group_reads_end_pass(&fixture->reads);
	assert_int_equal(fixture->reads.last_values.count, 2);
	assert_int_equal(fixture->reads.exits.count, 0);
	EXPECT(child, 2000, 40, 1000, 10);
}

#define GROUP_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int run_group_reads_tests(void)
{
	const struct CMUnitTest tests[] = {
		GROUP_TEST(each_copy_of_a_counter_has_its_own_differences),
		GROUP_TEST(a_sample_before_the_recording_only_sets_the_start),
		GROUP_TEST(lost_samples_are_not_charged_to_the_next),
		GROUP_TEST(an_interval_with_a_throttle_is_dropped),
		GROUP_TEST(a_thread_is_forgotten_a_pass_after_its_exit),
	};
	return cmocka_run_group_tests_name("group reads", tests, NULL, NULL);
}
