/* What the unit tests share. Each test_NAME.c defines run_NAME_tests and is listed here. */
#ifndef OPLITE_TESTS_UNIT_H
#define OPLITE_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* After the four above, which it needs. */
#include <cmocka.h>

#include "lib/base/file.h"

/* clang-format off */
#define UNIT_SUITES(X) \
	X(blocks) \
	X(calls) \
	X(containers) \
	X(counts) \
	X(decoders) \
	X(event_spec) \
	X(fields) \
	X(group_reads) \
	X(metrics) \
	X(negotiate) \
	X(noise) \
	X(pipeline) \
	X(pmu) \
	X(ring) \
	X(selection) \
	X(shortcuts) \
	X(spaces) \
	X(symbols) \
	X(text)
/* clang-format on */

#define DECLARE_SUITE(name) int run_##name##_tests(void);
UNIT_SUITES(DECLARE_SUITE)

#define assert_ok(call) check_ok((call), __FILE__, __LINE__)
/* The call must fail with a message that holds these words. */
#define assert_fails(call, words) check_fails((call), (words), __FILE__, __LINE__)
void check_ok(struct error *error, const char *file, int line);
void check_fails(struct error *error, const char *words, const char *file, int line);

/* Repeatable from its seed. */
uint64_t next_random(uint64_t *state);
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
	return next_random(state) % bound;
}

/* As a test's set-up and tear-down, these make *state the path of a new, empty folder. */
int make_scratch_folder(void **state);
int remove_scratch_folder(void **state);
#define SCRATCH_TEST(test)                                                                         \
	cmocka_unit_test_setup_teardown(test, make_scratch_folder, remove_scratch_folder)
/* Creates the file, and any folders above it. */
struct path write_scratch_file(void **state, const char *name, const char *content);

#endif
