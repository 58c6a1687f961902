/* The sink that pairs starts with ends by their key, and stores the intervals as timings. */
#ifndef OPLITE_DAEMON_BETWEEN_INTERVALS_H
#define OPLITE_DAEMON_BETWEEN_INTERVALS_H

#include "daemon/between/endpoints.h"
#include "daemon/sinks/sink.h"

struct intervals_options {
	const struct endpoints *endpoints;
	const int_list *cpus; /* on which an interval must start; empty for any */
	int32_t own_pid;      /* the recorder, whose events are overhead */
};

struct error *intervals_add_sink(struct sinks *sinks, const struct intervals_options *options);

#endif
