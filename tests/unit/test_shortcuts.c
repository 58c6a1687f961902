/* The recorder's fast paths must give what the plain ways do. */
#include <fcntl.h>

#include "daemon/stacks/aggregator.h"
#include "daemon/stacks/unwind_step.h"
#include "lib/base/user_cache.h"
#include "tests/unit/unit.h"

enum {
	SP = 0x7000,
	WORDS = 24
};

/* Mostly as a compiler writes it. */
static struct unwind_value random_slot(uint64_t *seed)
{
	struct unwind_value value = {UNWIND_CFA, true, 0, 8 - 8 * (int)random_below(seed, 12)};
	switch (random_below(seed, 30)) {
	case 0:
		return (struct unwind_value){.base = UNWIND_NOTHING};
	case 1:
		return (struct unwind_value){UNWIND_FP, true, 0, value.offset};
	case 2:
		return (struct unwind_value){UNWIND_CFA, false, 0, value.offset};
	case 3:
		return (struct unwind_value){UNWIND_CFA, true, 8, value.offset};
	default:
		return value;
	}
}

static struct unwind_rule random_rule(uint64_t *seed, const struct unwind_arch *arch)
{
	struct unwind_rule rule = {.kind = random_below(seed, 20) ? RULE_CALL : RULE_SIGNAL};
	rule.registers[UNWIND_SP] =
		(struct unwind_value){random_below(seed, 2) ? UNWIND_SP : UNWIND_FP,
				      !random_below(seed, 20), 0, 8 * (int)random_below(seed, 16)};
	rule.registers[UNWIND_IP] = random_slot(seed);
	for (uint64_t left = random_below(seed, 5); left; left--)
		unwind_rule_set(&rule,
				UNWIND_FP +
					(int)random_below(seed, arch->register_count - UNWIND_FP),
				random_slot(seed));
	return rule;
}

static void a_plain_step_does_what_the_general_one_does(void **state)
{
	(void)state;
	const struct unwind_arch *archs[] = {&unwind_arch_x86_64, &unwind_arch_arm64,
					     &unwind_arch_i386};
	uint64_t seed = 1, memory[WORDS], plain_steps = 0;
	for (int round = 0; round < 30000; round++) {
		struct unwind_state fast = {
			archs[round % 3],
			.known = random_below(&seed, UINT64_C(1) << UNWIND_REGISTERS) |
				 1 << UNWIND_SP,
			.memory = (const unsigned char *)memory, .memory_address = SP,
			.memory_size = sizeof(memory)};
		for (int i = 0; i < WORDS; i++)
			memory[i] = next_random(&seed);
		fast.values[UNWIND_SP] = SP + 8 * random_below(&seed, WORDS);
		fast.values[UNWIND_FP] = SP - 64 + 8 * random_below(&seed, WORDS);
		struct unwind_state general = fast;
		struct unwind_rule rule = random_rule(&seed, fast.arch);
		struct plain_rule plain = plain_rule_of(&rule);
		if (unwind_step_plainly(&fast, &plain)) {
			plain_steps++;
			assert_int_equal(unwind_step(&general, &rule), STEP_DONE);
		}
		assert_int_equal(fast.known, general.known);
		assert_memory_equal(fast.values, general.values, sizeof(fast.values));
	}
	assert_true(plain_steps > 1000);
}

static void a_stack_is_cut_at_its_top_only_while_that_stays(void **state)
{
	(void)state;
	struct stack_arena arena DEINIT(stack_arena_deinit) = STACK_ARENA_EMPTY;
	uint64_t words[WORDS] = {[9] = 0x401020};
	const unsigned char *bytes = (const unsigned char *)words;
	struct sampled_stack *stack = stack_arena_take(&arena, 0, sizeof(words));
	assert_non_null(stack);
	stack->registers[UNWIND_SP] = SP;
	memcpy(stack->chain, words, sizeof(words));
	sampled_stack_note_top(stack, 7, SP + 80);
	sampled_stack_release(stack);
	assert_int_equal(stack_arena_useful_size(&arena, 7, SP, bytes, sizeof(words)), 80);
	assert_int_equal(stack_arena_useful_size(&arena, 7, SP + 16, bytes + 16, 100), 64);
	assert_int_equal(stack_arena_useful_size(&arena, 7, SP + 88, bytes + 88, 100), 100);
	assert_int_equal(stack_arena_useful_size(&arena, 7 + STACK_TOPS, SP, bytes, 100), 100);
	/* An exec, with no ASLR, of a program whose first frame lies higher. */
	words[9] = 0;
	assert_int_equal(stack_arena_useful_size(&arena, 7, SP, bytes, 100), 100);
}

static void each_frame_and_stack_has_one_number(void **state)
{
	(void)state;
	struct row_batch batch DEINIT(row_batch_deinit) = {0};
	struct aggregator aggregator DEINIT(aggregator_deinit);
	aggregator_init(&aggregator, &batch);
	uint64_t seed = 2;
	for (int round = 0; round < 20000; round++) {
		uint32_t frames[8], stack;
		size_t count = 1 + random_below(&seed, ARRAY_LENGTH(frames));
		for (size_t i = 0; i < count; i++) {
			struct batch_frame frame = {NULL, random_below(&seed, i ? 2 : 10000),
						    1 + (uint32_t)random_below(&seed, 2),
						    !random_below(&seed, 10)};
			assert_ok(aggregator_frame(&aggregator, &frame, &frames[i]));
			assert_memory_equal(&batch.frames.items[frames[i] - 1], &frame,
					    sizeof(frame));
		}
		assert_ok(aggregator_path(&aggregator, frames, count, &stack));
		for (size_t i = 0; i < count; i++, stack = batch.stacks.items[stack - 1].parent)
			assert_int_equal(batch.stacks.items[stack - 1].frame, frames[i]);
		assert_int_equal(stack, 0);
	}
	struct table distinct DEINIT(table_deinit) = SET_OF(struct stack);
	vector_for_each(node, &batch.stacks)
		assert_non_null(table_upsert(&distinct, node, NULL));
	assert_int_equal(distinct.count, batch.stacks.count);
}

static void the_cache_evicts_only_old_files_of_that_kind(void **state)
{
	struct path recent = write_scratch_file(state, "debug-recent", "0123456789");
	struct path old = write_scratch_file(state, "debug-old", "0123456789");
	struct path other = write_scratch_file(state, "other", "0123456789");
	const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
	assert_int_equal(utimensat(AT_FDCWD, old.text, long_ago, 0), 0);
	assert_int_equal(utimensat(AT_FDCWD, other.text, long_ago, 0), 0);
	int folder CLEANUP(close) = open(*state, O_PATH | O_CLOEXEC);
	assert_true(user_cache_make_room(folder, "debug-", 10, 30));
	assert_false(user_cache_make_room(folder, "debug-", 21, 30));
	assert_int_equal(access(old.text, F_OK), 0);
	assert_true(user_cache_make_room(folder, "debug-", 11, 30));
	assert_int_equal(access(old.text, F_OK), -1);
	assert_int_equal(access(recent.text, F_OK) | access(other.text, F_OK), 0);
}

int run_shortcuts_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plain_step_does_what_the_general_one_does),
		cmocka_unit_test(a_stack_is_cut_at_its_top_only_while_that_stays),
		cmocka_unit_test(each_frame_and_stack_has_one_number),
		SCRATCH_TEST(the_cache_evicts_only_old_files_of_that_kind),
	};
	return cmocka_run_group_tests_name("shortcuts", tests, NULL, NULL);
}
