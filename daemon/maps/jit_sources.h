/* The perf maps and jitdumps that an import is pointed to: files, or folders that hold them. */
#ifndef OPLITE_DAEMON_MAPS_JIT_SOURCES_H
#define OPLITE_DAEMON_MAPS_JIT_SOURCES_H

#include "lib/base/pool.h"
#include "lib/base/vector.h"

struct jit_source {
	const char *path;
	bool is_folder, was_used;
};

/* A zeroed one is empty. */
struct jit_sources {
	VECTOR(struct jit_source) all;
	struct pool strings;
	bool has_other_clock; /* the samples are not timed by CLOCK_MONOTONIC */
};

/* Adds those of "a,b". */
struct error *jit_sources_add(struct jit_sources *sources, const char *list);
void jit_sources_deinit(struct jit_sources *sources);
/* The first file of this name, or NULL. */
FILE *jit_sources_open(struct jit_sources *sources, const char *name);

#endif
