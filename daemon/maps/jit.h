/*
 * Names for code made at run time. A runtime may write them late, even as it exits, so its frames
 * are stored without names at first and renamed afterwards.
 */
#ifndef OPLITE_DAEMON_MAPS_JIT_H
#define OPLITE_DAEMON_MAPS_JIT_H

#include "daemon/maps/images.h"
#include "daemon/maps/processes.h"

/* Gives a descriptor of a process's jitdump that was deleted before it could be opened, or -1. */
struct dump_keeper {
	int (*take)(void *context, int32_t pid);
	void *context;
};

struct jit {
	struct images *images;
	struct dump_keeper keeper; /* may be left empty */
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
/* For the code that jit_generation has just found. RULE_MISSING unless its maker has told us. */
struct unwind_rule jit_unwind_rule(const struct jit *jit, int32_t pid, uint64_t time,
				   const struct unwind_arch *arch, uint64_t address);
/* Likewise: whether .NET made the code by on-stack replacement. */
bool jit_is_osr(const struct jit *jit, int32_t pid, uint64_t time, uint64_t address);
/* Whether the process has a perf map or a jitdump by now. */
struct error *jit_has_files(struct jit *jit, int32_t pid, uint64_t time, bool *has_files);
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
