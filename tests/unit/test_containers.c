#include "lib/base/cursor.h"
#include "lib/base/pool.h"
#include "lib/base/work_queue.h"
#include "tests/unit/unit.h"

struct pair {
	uint32_t key, value;
};

static void table_agrees_with_an_array(void **state)
{
	(void)state;
	enum {
		KEYS = 500
	};
	uint32_t model[KEYS] = {0}, present = 0;
	struct table table DEINIT(table_deinit) = TABLE_OF(struct pair);
	uint64_t seed = 1;
	for (uint32_t step = 1; step < 50000; step++) {
		uint32_t key = (uint32_t)random_below(&seed, KEYS);
		const struct pair *found = table_find(&table, &key);
		assert_int_equal(found ? found->value : 0, model[key]);
		present -= model[key] != 0;
		if (random_below(&seed, 5) < 2) {
			table_remove(&table, &key);
			model[key] = 0;
		} else {
			bool added;
			struct pair *entry = table_upsert(&table, &key, &added);
			assert_int_equal(added, !model[key]);
			model[key] = entry->value = step;
			present++;
		}
		assert_int_equal(table.count, present);
	}
}

static void finding_an_entry_of_a_full_table_moves_nothing(void **state)
{
	(void)state;
	struct table table DEINIT(table_deinit) = TABLE_OF(struct pair);
	for (uint32_t key = 0; key < 100; key++) {
		struct pair *entry = table_upsert(&table, &key, NULL);
		uint32_t capacity = table.capacity;
		assert_ptr_equal(table_upsert(&table, &entry->key, NULL), entry);
		assert_int_equal(table.capacity, capacity);
	}
}

static void equal_strings_are_one_pointer(void **state)
{
	(void)state;
	struct pool pool DEINIT(pool_deinit) = {0};
	const char *first = pool_intern(&pool, "name 7");
	for (int i = 0; i < 20000; i++)
		assert_non_null(pool_format(&pool, "name %d", i));
	assert_ptr_equal(pool_intern_bytes(&pool, "name 77", 6), first);
	assert_ptr_not_equal(pool_intern(&pool, "name 77"), first);
	assert_int_equal(strlen(pool_format(&pool, "%100000s", "")), 100000);
	assert_string_equal(first, "name 7");
}

static void cursor_stops_at_the_end(void **state)
{
	(void)state;
	struct cursor cursor = cursor_over("\xe5\x8e\x26ok\0end", 9);
	assert_int_equal(cursor_uleb128(&cursor), 624485);
	assert_string_equal(cursor_string(&cursor), "ok");
	assert_false(cursor.failed);
	assert_string_equal(cursor_string(&cursor), "");
	assert_true(cursor.failed);
	assert_int_equal(cursor_u64(&cursor), 0);
}

static struct error *expect_next_number(void *context, void *message)
{
	int *next = context, number = *(int *)message;
	if (number != (*next)++)
		return error_new("out of order");
	return number == 900 ? error_new("refused 900") : NULL;
}

static void work_queue_keeps_order_and_brings_back_the_error(void **state)
{
	(void)state;
	int next = 0;
	struct work_queue *queue;
	assert_ok(work_queue_open(
		&(struct queue_worker){"test", expect_next_number, free, &next, 4}, &queue));
	struct error *error = NULL;
	for (int i = 0; i < 1000 && !error; i++) {
		int *message = malloc(sizeof(*message));
		*message = i;
		error = work_queue_send(queue, message, 1);
	}
	assert_fails(error, "refused 900");
	assert_fails(work_queue_close(queue), "refused 900");
	assert_int_equal(next, 901);
}

/* A worker that was never woken would leave the sender waiting for room. */
static void work_queue_handles_all_that_is_only_left_in_it(void **state)
{
	(void)state;
	int next = 0;
	struct work_queue *queue;
	assert_ok(work_queue_open(
		&(struct queue_worker){"test", expect_next_number, free, &next, 64}, &queue));
	for (int i = 0; i < 803; i++) {
		int *message = malloc(sizeof(*message));
		*message = i;
		assert_ok(work_queue_leave(queue, message, 1));
	}
	assert_ok(work_queue_close(queue));
	assert_int_equal(next, 803);
}

static void only_regular_files_inside_the_root_open(void **state)
{
	const char *root = *state;
	write_scratch_file(state, "bin/real", "x");
	assert_int_equal(symlink("real", path_format("%s/bin/link", root).text), 0);
	assert_int_equal(symlink("bin", path_format("%s/other", root).text), 0);
	assert_int_equal(mkfifo(path_format("%s/fifo", root).text, 0600), 0);
	int fd CLEANUP(close) = open_regular_in_root(root, "/bin/real");
	assert_true(fd >= 0);
	const char *refused[] = {"/bin/link", "/other/real", "/bin/../bin/real", "/fifo", "/bin"};
	for (size_t i = 0; i < ARRAY_LENGTH(refused); i++)
		assert_int_equal(open_regular_in_root(root, refused[i]), -1);
	assert_int_equal(open_regular(path_format("%s/fifo", root).text), -1);
}

int run_containers_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_agrees_with_an_array),
		cmocka_unit_test(finding_an_entry_of_a_full_table_moves_nothing),
		cmocka_unit_test(equal_strings_are_one_pointer),
		cmocka_unit_test(cursor_stops_at_the_end),
		cmocka_unit_test(work_queue_keeps_order_and_brings_back_the_error),
		cmocka_unit_test(work_queue_handles_all_that_is_only_left_in_it),
		SCRATCH_TEST(only_regular_files_inside_the_root_open),
	};
	return cmocka_run_group_tests_name("containers", tests, NULL, NULL);
}
