#include "lib/base/radix.h"
#include "lib/store/count_list.h"
#include "tests/unit/unit.h"

static uint64_t of_any_length(uint64_t *seed)
{
	return next_random(seed) >> (1 + random_below(seed, 63));
}

static void a_list_reads_back_as_it_was_written(void **state)
{
	(void)state;
	uint64_t seed = 8;
	for (int records = 0; records < 500; records++) {
		struct count_list list = {0};
		struct stack_count written[COUNT_LIST_FULL], read;
		size_t count = 0;
		for (; list.length < COUNT_LIST_FULL; count++) {
			uint64_t form = random_below(&seed, 4);
			written[count] = (struct stack_count){
				of_any_length(&seed), form & 1 ? of_any_length(&seed) : 1,
				form & 2 ? of_any_length(&seed) : 0, form & 2};
			count_list_add(&list, written[count]);
		}
		assert_true(list.length < sizeof(list.text));
		struct list_reader reader = {.at = list.text};
		for (size_t i = 0; i < count; i++) {
			assert_int_equal(count_list_next(&reader, &read), LIST_ENTRY);
			assert_memory_equal(&read, &written[i],
					    offsetof(struct stack_count, has_weight) +
						    sizeof(bool));
		}
		assert_int_equal(count_list_next(&reader, &read), LIST_END);
	}
}

static void a_list_is_the_shortest_json(void **state)
{
	(void)state;
	struct count_list list = {0};
	count_list_add(&list, (struct stack_count){7, 1, 0, false});
	count_list_add(&list, (struct stack_count){80, 2, 0, false});
	count_list_add(&list, (struct stack_count){9, 1, 500, true});
	count_list_add(&list, (struct stack_count){10, 1, 0, true});
	assert_string_equal(list.text, "[7,[80,2],[9,1,500],[10,1,0]]");
}

struct item {
	size_t arrival;
	uint64_t key;
};

static void radix_sort_is_stable_and_loses_nothing(void **state)
{
	(void)state;
	uint64_t seed = 9;
	for (size_t count = 0; count < 300; count++) {
		uint64_t keys[300], mask = next_random(&seed) & next_random(&seed) << count % 64;
		VECTOR(struct item) items CLEANUP_VECTOR = {0};
		for (size_t i = 0; i < count; i++) {
			assert_ok(vector_push(
				&items, (struct item){i, keys[i] = next_random(&seed) & mask}));
			/* Half of the arrays are sorted ones that have grown. */
			if (count % 2 && i == count * 3 / 4)
				assert_true(radix_sort_vector(&items, key));
		}
		assert_true(radix_sort_vector(&items, key));
		vector_for_each(item, &items) {
			assert_int_equal(item->key, keys[item->arrival]);
			assert_true(
				item == items.items || item[-1].key < item->key ||
				(item[-1].key == item->key && item[-1].arrival < item->arrival));
		}
	}
}

int run_counts_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_reads_back_as_it_was_written),
		cmocka_unit_test(a_list_is_the_shortest_json),
		cmocka_unit_test(radix_sort_is_stable_and_loses_nothing),
	};
	return cmocka_run_group_tests_name("counts", tests, NULL, NULL);
}
