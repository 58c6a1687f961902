/* Gives an address, at the pipeline's point in time, the number of its frame. */
#ifndef OPLITE_DAEMON_STACKS_FRAME_RESOLVER_H
#define OPLITE_DAEMON_STACKS_FRAME_RESOLVER_H

#include "daemon/maps/images.h"
#include "daemon/maps/jit.h"
#include "daemon/maps/kernel_space.h"
#include "daemon/maps/processes.h"
#include "daemon/stacks/aggregator.h"

/* It owns none of these. */
struct placer {
	struct images *images;
	struct kernel_space *kernel;
	struct tally *tally;
	struct jit *jit;
	uint32_t kernel_image;
};

struct error *place_frame(struct placer *placer, struct batch_frame frame, uint32_t *number);
/* The frame where a sample was taken. One that cannot be placed gets a frame that says why. */
struct error *place_sample(struct placer *placer, const struct record *record,
			   struct process *process, uint32_t *frame);
/* The frame is 0 if no mapping holds the address. */
struct error *place_user_address(struct placer *placer, struct process *process, uint64_t address,
				 uint64_t time, uint32_t *frame);
struct error *place_kernel_address(struct placer *placer, uint64_t address, uint32_t *frame);
/* The one frame of an image that holds no code. */
struct error *place_nowhere(struct placer *placer, enum cpu_mode mode, const char *name,
			    const char *why, uint32_t *frame);

#endif
