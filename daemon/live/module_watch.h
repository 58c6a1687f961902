/*
 * Gives each module a lifetime. perf_event has no record for loading one, so the times come from
 * the module_load and module_free tracepoints. Without them the list is compared at each pass, and
 * addresses resolve to a module only between two passes that both saw it.
 */
#ifndef OPLITE_DAEMON_LIVE_MODULE_WATCH_H
#define OPLITE_DAEMON_LIVE_MODULE_WATCH_H

#include "daemon/records/record.h"

/* A zeroed one knows no module. */
struct module_watch {
	module_list known;
	uint64_t last_pass; /* 0 before the first */
	long long uevents;  /* the kernel's count when the lists were last compared */
};

void module_watch_deinit(struct module_watch *watch);
/* Whether this kernel has modules at all. */
bool module_watch_is_needed(void);
/*
 * Completes the batch's module records with their layouts, and adds those that it lacks.
 * `trust_tracepoints` says that every load and unload since the last pass is in the batch.
 */
struct error *module_watch_pass(struct module_watch *watch, bool trust_tracepoints,
				struct record_batch *records);

#endif
