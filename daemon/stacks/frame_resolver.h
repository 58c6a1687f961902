/* Gives an address, at the pipeline's point in time, the number of its frame. */
#ifndef OPLITE_DAEMON_STACKS_FRAME_RESOLVER_H
#define OPLITE_DAEMON_STACKS_FRAME_RESOLVER_H

#include "daemon/maps/images.h"
#include "daemon/maps/jit.h"
#include "daemon/maps/kernel_space.h"
#include "daemon/maps/processes.h"
#include "daemon/stacks/aggregator.h"

/* It owns none of these. */
struct frame_resolver {
	struct images *images;
	struct kernel_space *kernel;
	struct aggregator *aggregator;
	struct jit *jit;
	struct row_batch *batch;
	uint32_t kernel_image;
};

/* Sends the image to the writer and opens its unwind data, if that has not been done. */
struct error *resolve_image(struct frame_resolver *resolver, uint32_t image);
struct error *resolve_frame(struct frame_resolver *resolver, struct batch_frame frame,
			    uint32_t *number);
/* The frame where a sample was taken. One that cannot be resolved gets a frame that says why. */
struct error *resolve_ip(struct frame_resolver *resolver, const struct record *record,
			 struct process *process, uint32_t *frame);
/* The frame is 0 if no mapping holds the address. */
struct error *resolve_user_address(struct frame_resolver *resolver, struct process *process,
				   uint64_t address, uint64_t time, uint32_t *frame);
struct error *resolve_kernel_address(struct frame_resolver *resolver, uint64_t address,
				     uint32_t *frame);
/* The one frame of an image that holds no code. */
struct error *unknown_frame(struct frame_resolver *resolver, enum cpu_mode mode, const char *name,
			    const char *why, uint32_t *frame);
/* That of [unknown], for a user address that no mapping holds. */
struct error *unmapped_frame(struct frame_resolver *resolver, uint32_t *frame);

#endif
