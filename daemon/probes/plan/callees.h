/*
 * Plans --callees. A callee is timed by probes on the call instruction and on the one after it. So
 * no return address changes, its other callers pay nothing, and a pointer's target need not be
 * known.
 */
#ifndef OPLITE_DAEMON_PROBES_PLAN_CALLEES_H
#define OPLITE_DAEMON_PROBES_PLAN_CALLEES_H

#include "daemon/probes/plan/plan.h"
#include "daemon/probes/plan/scope.h"

/* Adds what the matches call, to the requested depth. Their own probes must have been placed. */
struct error *plan_callees(struct plan *plan, struct scope *scope, const struct table *matches);
/*
 * For a kprobe that was refused, as on a static call (static_call_text_reserved): times that call
 * by probes on its callee, or else notes it. It adds sites, which may move the others.
 */
struct error *plan_replace_refused_call(struct plan *plan, uint32_t call);

#endif
