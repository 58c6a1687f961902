/*
 * Notices when probed code is replaced. A uprobe is keyed by inode and offset, and would corrupt
 * whatever is written there next, so a lease (F_SETLEASE) blocks writers until the probes are off.
 */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_WATCH_H
#define OPLITE_DAEMON_PROBES_ATTACH_WATCH_H

#include "daemon/probes/plan/plan.h"
#include "daemon/records/record.h"

void watch_files(const struct plan *plan);
/* The path of one that is about to be written to, or that has been; else NULL. */
const char *watch_find_rewritten(const struct plan *plan);
void watch_release_files(const struct plan *plan);
/* Adds a caveat for each file whose path now leads to another. */
struct error *watch_check_paths(struct plan *plan);
/* Adds a caveat for each probed module that the batch unloads. */
struct error *watch_check_modules(struct plan *plan, const struct record_batch *records);

#endif
