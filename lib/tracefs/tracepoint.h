/*
 * lib/tracefs finds the kernel's tracepoints, reads their formats and prints their fields. It
 * writes nothing to tracefs. If that is not mounted, root gets a detached mount, which no other
 * process sees.
 */
#ifndef OPLITE_TRACEFS_TRACEPOINT_H
#define OPLITE_TRACEFS_TRACEPOINT_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/file.h"

struct tracepoint {
	char name[2 * NAME_MAX + 2]; /* "subsystem:name", as the kernel spells it */
	uint64_t id;
};

/* Opens the root of tracefs. */
struct error *tracefs_open(int *fd);
/* A path by which a file in it can be opened. */
struct path tracefs_path(int tracefs, const char *relative);
/* That one event can have many probes, told apart by a constant. Both came in Linux 5.4. */
struct error *tracefs_check_probe_syntax(int tracefs);
/* "subsystem:name", in any case. */
struct error *tracepoint_find(const char *name, struct tracepoint *tracepoint);
bool tracepoint_subsystem_exists(const char *name);
/* With __perf_task, perf_tp_event serves both the current task's events and the named one's. */
bool tracepoint_hits_two_tasks(const char *name);
struct error *tracepoint_for_each(struct error *(*visit)(void *context, const char *name),
				  void *context);

#endif
