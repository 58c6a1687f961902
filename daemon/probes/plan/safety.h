/* Whether a uretprobe, which replaces the return address on the stack, is safe in a function. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_SAFETY_H
#define OPLITE_DAEMON_PROBES_PLAN_SAFETY_H

#include "daemon/probes/plan/match.h"

/* NULL if it can; otherwise why not, as in "the program has exceptions". */
const char *return_probe_hazard(const struct scope *scope, const struct match *function);
/* The same, for the functions that would go wrong in any program. */
const char *function_hazard(const struct match *function);

#endif
