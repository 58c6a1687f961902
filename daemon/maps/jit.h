/*
 * Names for code made at run time. A runtime may write them late, even as it exits, so its frames
 * are stored without names at first and renamed afterwards.
 */
#ifndef OPLITE_DAEMON_MAPS_JIT_H
#define OPLITE_DAEMON_MAPS_JIT_H

#include "daemon/maps/images.h"
#include "daemon/maps/processes.h"

struct jit {
	struct images *images;
	struct table processes;
	uint64_t next_naming, naming_interval, next_map_search;
	uint32_t generations;
	bool is_watching;
};

void jit_init(struct jit *jit, struct images *images);
void jit_deinit(struct jit *jit);
/* For each batch as it arrives, before it is put in order. */
struct error *jit_watch(struct jit *jit, const struct record_batch *records);
/* A number that changes when the JIT is known to have reused this address. */
struct error *jit_generation(struct jit *jit, int32_t pid, uint64_t address, uint64_t time,
			     uint32_t *generation);
struct error *jit_note_frame(struct jit *jit, int32_t pid, uint32_t frame, uint64_t address,
			     uint64_t time);
/* Names the frames of the processes that have gone, and now and then of all. `living` may be NULL.
 */
struct error *jit_name_frames(struct jit *jit, const struct processes *living, uint64_t now,
			      struct row_batch *batch);
/* Before frame numbers are reset: symbolizes what it can by now, and forgets the frames. */
struct error *jit_release_frames(struct jit *jit, struct row_batch *batch);
bool jit_has_unnamed_frames(const struct jit *jit);

#endif
