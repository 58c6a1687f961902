/*
 * Notices when probed code is replaced. A uprobe belongs to a place in an inode, and would wreck
 * whatever is written there next, so a lease holds each writer back until the probes are off.
 */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_WATCH_H
#define OPLITE_DAEMON_PROBES_ATTACH_WATCH_H

#include "daemon/probes/plan/plan.h"
#include "daemon/records/record.h"

void watch_files(const struct plan *plan);
/* The path of one that is about to be written to, or that has been; else NULL. */
const char *watch_find_rewritten(const struct plan *plan);
void watch_release_files(const struct plan *plan);
/* Adds a doubt for each file whose path now leads to another. */
struct error *watch_check_paths(struct plan *plan);
/* Adds a doubt for each probed module that the round unloads. */
struct error *watch_check_modules(struct plan *plan, const struct record_batch *records);

#endif
