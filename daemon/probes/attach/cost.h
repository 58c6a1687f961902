/* Measures what each way of probing costs here, on functions that do nothing. */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_COST_H
#define OPLITE_DAEMON_PROBES_ATTACH_COST_H

#include "daemon/perf/stack_options.h"
#include "daemon/probes/attach/owner.h"
#include "daemon/probes/plan/plan.h"

/* Sets the costs in the plan. Those that cannot be measured stay 0. It leaves no probe defined. */
void probes_measure_costs(struct plan *plan, struct probe_owner *owner,
			  const struct stack_options *stacks);

#endif
