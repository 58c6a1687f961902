/* The sink that counts samples by second, event, task, CPU and stack. */
#ifndef OPLITE_DAEMON_SINKS_COUNTS_H
#define OPLITE_DAEMON_SINKS_COUNTS_H

#include "daemon/sinks/sink.h"

struct error *counts_add_sink(struct sinks *sinks);

#endif
