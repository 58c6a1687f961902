/* Counts a loop in this thread, as ocount would. */
#ifndef OPLITE_DAEMON_SELF_TEST_OWN_COUNTS_H
#define OPLITE_DAEMON_SELF_TEST_OWN_COUNTS_H

#include "daemon/count/counters.h"

/* The events have been negotiated. Gives a count for each. */
struct error *count_own_loop(const struct pmu_list *pmus, const struct event_list *events,
			     uint64_t iterations, count_list *counts);

#endif
