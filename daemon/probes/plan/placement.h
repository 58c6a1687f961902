/* Decides where the probes for some functions go. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_PLACEMENT_H
#define OPLITE_DAEMON_PROBES_PLAN_PLACEMENT_H

#include "daemon/probes/plan/match.h"
#include "daemon/probes/plan/plan.h"

/* Adds their probes and sites to the plan. They are all of one image. */
struct error *place_probes(struct plan *plan, struct scope *scope, const match_list *functions);

#endif
