/* Whether the CPU's branch records, and its call stack, are those of a known workload. */
#ifndef OPLITE_DAEMON_SELF_TEST_BRANCH_CHECKS_H
#define OPLITE_DAEMON_SELF_TEST_BRANCH_CHECKS_H

#include "daemon/self_test/checks.h"

struct error *check_branches(const struct pmu_list *pmus, int of_stacks, struct finding *finding);

#endif
