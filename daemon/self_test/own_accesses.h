/* A workload of loads and stores at known addresses, and what its samples said. */
#ifndef OPLITE_DAEMON_SELF_TEST_OWN_ACCESSES_H
#define OPLITE_DAEMON_SELF_TEST_OWN_ACCESSES_H

#include "daemon/records/record.h"

struct own_accesses {
	/* By whether it is a store. */
	uint64_t at_three[2], at_one[2], elsewhere[2];
	uint64_t with_level, with_latency; /* of the loads at the two addresses */
};

/* One short step, which loads and stores three times as often at one address as at another. */
void own_accesses_step(uint32_t *seed, char *memory);
/* Takes any record of the thread that runs the steps. */
void own_accesses_add(struct own_accesses *accesses, const struct record *record,
		      const char *memory);

#endif
