#include "daemon/maps/address_space.h"
#include "daemon/maps/kernel_space.h"
#include "tests/unit/unit.h"

static void a_new_mapping_ends_or_splits_what_it_covers(void **state)
{
	(void)state;
	enum {
		ADDRESSES = 200
	};
	struct {
		uint32_t image;
		uint64_t offset;
	} model[ADDRESSES] = {0};
	address_space space CLEANUP_VECTOR = {0};
	uint64_t seed = 5;
	for (uint32_t image = 1; image < 2000; image++) {
		uint64_t start = random_below(&seed, ADDRESSES - 40);
		struct mapping mapping = {.start = start,
					  .end = start + 1 +
						 random_below(&seed, image % 9 ? 6 : 40),
					  .offset = random_below(&seed, 1000),
					  .image = image};
		assert_ok(address_space_add(&space, mapping));
		for (uint64_t at = mapping.start; at < mapping.end; at++) {
			model[at].image = image;
			model[at].offset = at - start + mapping.offset;
		}
		for (uint64_t at = 0; at < ADDRESSES; at++) {
			const struct mapping *found = address_space_find(&space, at);
			assert_int_equal(found ? found->image : 0, model[at].image);
			assert_int_equal(found ? at - found->start + found->offset : 0,
					 model[at].offset);
		}
	}
}

static void load(struct kernel_space *space, struct pool *strings, uint32_t image, uint64_t text,
		 uint64_t init)
{
	struct code_section sections[] = {{".text", text, text + 0x4000, false},
					  {".init.text", init, init + 0x1000, true}};
	struct loaded_module module = {.sections = {sections, 2, 2}};
	snprintf(module.name, sizeof(module.name), "m%u", image);
	assert_ok(kernel_space_add_module(space, &module, image, strings));
}

static uint32_t image_at(const struct kernel_space *space, uint64_t address)
{
	const struct kernel_range *range = kernel_space_find(space, address);
	return range ? range->image : 0;
}

static void kernel_code_has_a_lifetime(void **state)
{
	(void)state;
	struct kernel_space space DEINIT(kernel_space_deinit) = {0};
	struct pool strings DEINIT(pool_deinit) = {0};
	load(&space, &strings, 1, 0x12000, 0x90000);
	assert_int_equal(image_at(&space, 0x90010), 1);

	/* Its end, a guess, overlaps the first module; its init code takes the first's place. */
	load(&space, &strings, 2, 0x10000, 0x90000);
	assert_int_equal(image_at(&space, 0x11000), 2);
	assert_int_equal(image_at(&space, 0x12010), 1);
	assert_int_equal(image_at(&space, 0x90010), 2);
	kernel_space_remove_module(&space, "m2", true);
	assert_int_equal(image_at(&space, 0x90010), 0);
	assert_int_equal(image_at(&space, 0x11000), 2);

	struct kernel_range program = {.start = 0x15000, .end = 0x15040, .image = 3};
	assert_ok(kernel_space_add_generated(&space, program));
	assert_int_equal(image_at(&space, 0x1503f), 3);
	kernel_space_remove_module(&space, "m1", false);
	kernel_space_remove_generated(&space, program.start, program.end);
	assert_int_equal(image_at(&space, 0x1503f), 0);
}

int run_spaces_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_mapping_ends_or_splits_what_it_covers),
		cmocka_unit_test(kernel_code_has_a_lifetime),
	};
	return cmocka_run_group_tests_name("spaces", tests, NULL, NULL);
}
