/* What the files say about one frame. Private to jit_names.c and jit_rename.c. */
#ifndef OPLITE_DAEMON_MAPS_JIT_CLAIMS_H
#define OPLITE_DAEMON_MAPS_JIT_CLAIMS_H

#include "daemon/maps/jit_process.h"

struct claim {
	uint64_t address;
	struct jit_frame *frame;
	const char *name, *rival;
	uint64_t time, start; /* when and where the code of that name came */
	struct jit_details details;
	const char *last_mapped; /* the perf map's last name for it */
	bool is_settled;
};

typedef VECTOR(struct claim) claim_list;

/* Adds to the batch each frame whose name or code has changed, with its lines. Reorders the list.
 */
struct error *jit_rename_frames(const struct jit_process *process, claim_list *claims,
				struct pool *strings, uint32_t jit_image, struct row_batch *batch);

#endif
