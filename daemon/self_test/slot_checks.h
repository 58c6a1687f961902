/* The checks of the top-down split, and of samples that read their group. */
#ifndef OPLITE_DAEMON_SELF_TEST_SLOT_CHECKS_H
#define OPLITE_DAEMON_SELF_TEST_SLOT_CHECKS_H

#include "daemon/self_test/checks.h"

struct error *check_counted_split(const struct pmu_list *pmus, int unused, struct finding *finding);
struct error *check_sampled_split(const struct pmu_list *pmus, int unused, struct finding *finding);
struct error *check_group_reads(const struct pmu_list *pmus, int unused, struct finding *finding);

#endif
