/* Decides where the probes for some functions go. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_PLACEMENT_H
#define OPLITE_DAEMON_PROBES_PLAN_PLACEMENT_H

#include "daemon/probes/plan/match.h"
#include "daemon/probes/plan/plan.h"

/* Adds their probes and sites to the plan. They are all of one image. */
struct error *place_probes(struct plan *plan, struct scope *scope, const match_list *functions);
/* Gives the plan's own descriptor of the image's file, which is added if it is new. */
struct error *keep_probed_file(struct plan *plan, const struct scope_image *image, int *fd);

#endif
