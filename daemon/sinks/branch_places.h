/*
 * The ends of branches. A branch record does not say which mode an address is of. And an address
 * must be known again, after a compaction too, without being made a frame that the file would hold.
 */
#ifndef OPLITE_DAEMON_SINKS_BRANCH_PLACES_H
#define OPLITE_DAEMON_SINKS_BRANCH_PLACES_H

#include "daemon/sinks/sink.h"

struct branch_place {
	enum place_kind {
		PLACE_UNKNOWN,
		PLACE_FILE,
		PLACE_ANONYMOUS,
		PLACE_KERNEL,
		PLACE_FOREIGN /* in a guest or the hypervisor */
	} kind;
	uint64_t address;
	/* A hash of what holds the code, plus its offset there. The same in every process. */
	uint64_t identity;
};

/* Set `resolver` in a zeroed one, and the next two for each sample. */
struct branch_places {
	struct frame_resolver *resolver;
	const struct record *record;
	struct process *process;
	VECTOR(uint64_t) image_hashes; /* by number; 0 until it is needed */
};

/* Also after a compaction, as the images have new numbers. */
void branch_places_forget(struct branch_places *places);
struct error *branch_place_find(struct branch_places *places, uint64_t address,
				struct branch_place *place);
struct error *branch_place_frame(const struct branch_places *places,
				 const struct branch_place *place, uint32_t *frame);

#endif
