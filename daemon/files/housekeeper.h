/* Ships and deletes finished files on a thread of its own, as both can wait for long. */
#ifndef OPLITE_DAEMON_FILES_HOUSEKEEPER_H
#define OPLITE_DAEMON_FILES_HOUSEKEEPER_H

#include "daemon/files/rotation.h"
#include "daemon/files/shipper.h"

/* A zeroed one does nothing. */
struct housekeeper {
	struct work_queue *queue;
	uint64_t rotations, next_nudge;
	/* Owned by the housekeeper's thread. */
	struct rotation *rotation;
	struct limit keep;
	struct shipper shipper;
	uint64_t next_prune;
};

struct error *housekeeper_start(struct housekeeper *keeper, struct rotation *rotation);
/* Call it often, with the number of rotations so far. It never waits. */
struct error *housekeeper_nudge(struct housekeeper *keeper, uint64_t rotations);
/* Gives what is unshipped a last chance, of a few seconds. */
void housekeeper_finish(struct housekeeper *keeper);
void housekeeper_deinit(struct housekeeper *keeper);

#endif
