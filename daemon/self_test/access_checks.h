/* The self-test of operf --memory. */
#ifndef OPLITE_DAEMON_SELF_TEST_ACCESS_CHECKS_H
#define OPLITE_DAEMON_SELF_TEST_ACCESS_CHECKS_H

#include "daemon/self_test/checks.h"

struct error *check_memory(const struct pmu_list *pmus, int unused, struct finding *finding);

#endif
