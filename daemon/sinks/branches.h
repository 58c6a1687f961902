/* The sink that adds up samples' branch records, as edges and as the ranges between them. */
#ifndef OPLITE_DAEMON_SINKS_BRANCHES_H
#define OPLITE_DAEMON_SINKS_BRANCHES_H

#include "daemon/sinks/sink.h"

struct error *branches_add_sink(struct sinks *sinks);

#endif
