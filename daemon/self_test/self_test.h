/*
 * daemon/self_test/ is ophelp --self-test: it checks this machine's PMU on workloads whose true
 * counts and stacks are known. It uses ocount's counters and operf's source and pipeline, but
 * profiles only its own threads and writes no database.
 */
#ifndef OPLITE_DAEMON_SELF_TEST_SELF_TEST_H
#define OPLITE_DAEMON_SELF_TEST_SELF_TEST_H

#include "lib/base/error.h"

/* They are ophelp's exit statuses. */
enum self_test_result {
	SELF_TEST_PASSED = 0,
	SELF_TEST_FAILED = 1,
	SELF_TEST_IMPOSSIBLE = 2
};

struct error *run_self_test(FILE *out, enum self_test_result *result);

#endif
