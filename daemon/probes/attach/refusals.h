/*
 * Asks the kernel which instructions it will not put a uprobe on. Its rules change between
 * releases, and it applies them only once a target has mapped the file. By then one refusal fails
 * the event that all sites share, or, for a file that is mapped later, silently leaves that site
 * out (uprobe_mmap in kernel/events/uprobes.c). So each kind of instruction is first probed in a
 * copy that nothing runs.
 */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_REFUSALS_H
#define OPLITE_DAEMON_PROBES_ATTACH_REFUSALS_H

#include "daemon/probes/attach/owner.h"
#include "daemon/probes/plan/plan.h"

/* Adds to the plan's refused opcodes those of its sites. If the kernel cannot be asked, none. */
struct error *probes_find_refusals(struct plan *plan, struct probe_owner *owner);

#endif
