/* Turns --args and the expressions into fetches, by each function's own types. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_RESOLVE_H
#define OPLITE_DAEMON_PROBES_PLAN_RESOLVE_H

#include "daemon/probes/plan/plan.h"

/* While the types of its signature are still open. A system call has no `arch`. */
struct error *resolve_fetches(struct plan *plan, struct planned_probe *probe);
/* After the last. It is an error if an expression fits no function, and a note if only some. */
struct error *resolve_finish(struct plan *plan);

#endif
