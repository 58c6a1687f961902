/*
 * daemon/calls/ is the sink that pairs each thread's probe hits into calls, and times them. It
 * reads the plan that daemon/probes/plan/ made, and makes no system call.
 */
#ifndef OPLITE_DAEMON_CALLS_CALLS_H
#define OPLITE_DAEMON_CALLS_CALLS_H

#include "daemon/calls/call_aggregator.h"
#include "daemon/calls/call_stack.h"
#include "daemon/calls/slowest.h"
#include "daemon/sinks/sink.h"

struct calls_options {
	const struct plan *plan;
	const int_list *cpus;   /* on which a call must begin; NULL or empty for any */
	int32_t own_pid;        /* the recorder, whose calls are overhead */
	bool counts_whole_cpus; /* and not each thread for itself */
	bool begins_in_exec;    /* so the first system call's entry is not seen */
};

struct calls {
	struct sink sink;
	struct calls_options options;
	struct call_aggregator aggregator;
	struct table threads, last_counts;
	struct slowest slowest;
	size_t held;             /* the held calls of all threads */
	uint64_t traced_beneath; /* the fast calls that --slower-than kept beneath slow ones */
	uint32_t losses;
	uint64_t lossy_until;        /* the end of the latest time in which a ring was full */
	uint64_t unjudged, unsummed; /* for want of a value */
	uint64_t traced, untraced, too_deep;
};

struct error *calls_add_sink(struct sinks *sinks, const struct calls_options *options);

#endif
