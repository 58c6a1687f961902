/* Tells a process's runtime by the files that it has mapped. */
#ifndef OPLITE_DAEMON_MAPS_JIT_REMEDY_H
#define OPLITE_DAEMON_MAPS_JIT_REMEDY_H

#include "daemon/maps/processes.h"

/* Why its run-time code has no names, and how to get them. The text is a constant. */
const char *jit_remedy(const struct images *images, const struct process *process);

#endif
