/* From the user's patterns to a plan. It changes nothing in the kernel. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_PLANNER_H
#define OPLITE_DAEMON_PROBES_PLAN_PLANNER_H

#include "daemon/probes/plan/plan.h"
#include "daemon/target/target.h"
#include "lib/symbols/find/finder.h"

/* A command's file must have been found, but need not have been forked. */
struct error *plan_make(struct plan *plan, const struct target *target, struct finder *finder);
/* A line for each function that the patterns match, with how it would be probed. */
struct error *plan_list(struct plan *plan, const struct target *target, struct finder *finder,
			FILE *out);

#endif
