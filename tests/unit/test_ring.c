#include "daemon/live/lost_exits.h"
#include "daemon/perf/ring.h"
#include "daemon/pipeline/order.h"
#include "daemon/records/decode.h"
#include "tests/unit/unit.h"

enum {
	RING_SIZE = 512
};

/* Each word of a record, after its header, is the next number. */
static struct error *expect_next_words(void *context, const void *record, size_t size)
{
	uint64_t *next = context;
	for (size_t at = 8; at < size; at += 8) {
		uint64_t word;
		memcpy(&word, (const char *)record + at, 8);
		assert_int_equal(word, (*next)++);
	}
	return NULL;
}

static void records_that_straddle_the_end_come_whole(void **state)
{
	(void)state;
	struct perf_event_mmap_page control = {0};
	uint64_t data[RING_SIZE / 8], seed = 3, written = 0, read = 0;
	struct ring ring = {&control, (unsigned char *)data, RING_SIZE, false, false};
	for (int pass = 0; pass < 2000; pass++) {
		for (;;) {
			struct perf_event_header header = {
				.size = (uint16_t)(16 + 8 * random_below(&seed, 20))};
			if (control.data_head + header.size - control.data_tail > RING_SIZE)
				break;
			memcpy(&data[control.data_head % RING_SIZE / 8], &header, sizeof(header));
			for (size_t at = 8; at < header.size; at += 8)
				data[(control.data_head + at) % RING_SIZE / 8] = written++;
			control.data_head += header.size;
		}
		assert_ok(ring_drain(&ring, expect_next_words, &read));
		assert_int_equal(read, written);
		assert_int_equal(control.data_tail, control.data_head);
	}
	data[control.data_head % RING_SIZE / 8] = 0;
	control.data_head += 8;
	assert_fails(ring_drain(&ring, expect_next_words, &read), "corrupt");
}

struct released {
	uint64_t count, last_time, last_tag;
};

static struct error *expect_in_order(void *context, struct record *record)
{
	struct released *released = context;
	assert_true(record->time >= released->last_time);
	if (record->time == released->last_time)
		assert_true(record->sample.address > released->last_tag);
	*released = (struct released){released->count + 1, record->time, record->sample.address};
	return NULL;
}

static void rings_are_merged_by_time_and_ties_keep_their_order(void **state)
{
	(void)state;
	struct order order DEINIT(order_deinit) = {0};
	struct released released = {0};
	uint64_t seed = 4, sent = 0;
	for (uint64_t pass = 1; pass < 200; pass++) {
		struct record_batch records DEINIT(record_batch_deinit) = {.horizon = pass * 100};
		for (uint64_t i = random_below(&seed, 80); i; i--) {
			struct record record = {.time = pass * 100 - 100 + random_below(&seed, 200),
						.sample.address = ++sent};
			assert_ok(record_batch_add(&records, record, NULL));
		}
		assert_ok(order_release(&order, &records, expect_in_order, &released));
		assert_true(released.last_time < records.horizon);
	}
	assert_ok(order_release(&order, &(struct record_batch){.horizon = UINT64_MAX},
				expect_in_order, &released));
	assert_int_equal(released.count, sent);
}

static void decode_words(struct decoder *decoder, uint32_t type, const uint64_t words[static 6],
			 struct record_batch *records)
{
	struct {
		struct perf_event_header header;
		uint64_t words[6];
	} record = {.header = {type, PERF_RECORD_MISC_KERNEL, sizeof(record)}};
	memcpy(record.words, words, sizeof(record.words));
	assert_ok(decode_record(decoder, &record, sizeof(record), 0, records));
}

/* After one sample of the idle task, if `was_idle`, and then so many of another. */
static bool keeps_throttle(bool was_idle, uint64_t samples, uint64_t interval, bool outruns)
{
	const uint64_t id = 1, task = UINT64_C(7) << 32 | 7;
	struct decoder decoder = {.streams = TABLE_OF(struct stream),
				  .id_layout = BASE_SAMPLE_TYPE};
	*(struct stream *)table_upsert(&decoder.streams, &id, NULL) =
		(struct stream){.key = id,
				.sample_type = BASE_SAMPLE_TYPE,
				.makes = RECORD_SAMPLE,
				.is_timer = true,
				.outruns_limit = outruns};
	struct record_batch records DEINIT(record_batch_deinit) = {0};
	uint64_t time = SECOND;
	for (uint64_t i = !was_idle; i <= samples; i++)
		decode_words(&decoder, PERF_RECORD_SAMPLE,
			     (uint64_t[6]){id, 0x1000, i ? task : 0, time += interval}, &records);
	decode_words(&decoder, PERF_RECORD_THROTTLE,
		     (uint64_t[]){time, id, id, samples ? task : 0, time, id}, &records);
	table_deinit(&decoder.streams);
	return records.all.items[records.all.count - 1].type == RECORD_THROTTLE;
}

static void a_throttle_counts_unless_idling_caused_it(void **state)
{
	(void)state;
	assert_false(keeps_throttle(true, 0, MILLISECOND, false));
	assert_false(keeps_throttle(true, 1, MILLISECOND, false));
	assert_false(keeps_throttle(true, 2, 50 * MILLISECOND, false));
	assert_false(keeps_throttle(true, 40, MILLISECOND / 10, false));
	assert_true(keeps_throttle(true, 40, MILLISECOND, false));
	assert_true(keeps_throttle(true, 8, MILLISECOND / 10, true));
	assert_true(keeps_throttle(false, 2, MILLISECOND, false));
}

static void a_lost_exit_is_made_up_once_and_only_for_a_thread_that_has_gone(void **state)
{
	(void)state;
	struct lost_exits exits = LOST_EXITS_NONE;
	struct record_batch records DEINIT(record_batch_deinit) = {0};
	/* No tid is this high. */
	int32_t pid = getpid(), gone = INT32_MAX, told = INT32_MAX - 1;
	const struct record seen[] = {
		{.type = RECORD_FORK, .time = 1, .pid = pid, .tid = pid},
		{.type = RECORD_FORK, .time = 1, .pid = pid, .tid = gone},
		{.type = RECORD_EXIT, .time = 2, .pid = pid, .tid = told},
		{.type = RECORD_FORK, .time = 1, .pid = pid, .tid = told},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(seen); i++)
		assert_ok(record_batch_add(&records, seen[i], NULL));
	assert_ok(lost_exits_pass(&exits, false, &records));
	assert_int_equal(records.all.count, ARRAY_LENGTH(seen));
	for (size_t pass = 0; pass < 2; pass++) {
		records.all.count = exits.next_sweep = 0;
		assert_ok(lost_exits_pass(&exits, true, &records));
		assert_int_equal(records.all.count, !pass);
	}
	assert_int_equal(records.all.items[0].type, RECORD_EXIT);
	assert_int_equal(records.all.items[0].tid, gone);
	table_deinit(&exits.threads);
}

int run_ring_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_that_straddle_the_end_come_whole),
		cmocka_unit_test(a_lost_exit_is_made_up_once_and_only_for_a_thread_that_has_gone),
		cmocka_unit_test(a_throttle_counts_unless_idling_caused_it),
		cmocka_unit_test(rings_are_merged_by_time_and_ties_keep_their_order),
	};
	return cmocka_run_group_tests_name("ring", tests, NULL, NULL);
}
