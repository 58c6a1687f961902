/* What the user asks of optime. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_REQUEST_H
#define OPLITE_DAEMON_PROBES_PLAN_REQUEST_H

#include "daemon/probes/plan/expression.h"
#include "lib/symbols/calls/btf_types.h"
#include "lib/symbols/calls/decoder.h"
#include "libpfm-glue/event.h"

/* How the end of a call to a user function is seen. */
enum exit_method {
	EXITS_AUTO,
	EXITS_RETURN_ADDRESS, /* a uretprobe, which replaces it */
	EXITS_INSTRUCTIONS,   /* probes on each instruction that leaves */
};

enum {
	DEFAULT_TRACE_LIMIT = 100000,
	MAX_TRACE_LIMIT = 10000000,
	MAX_SLOWEST = 10000,
	MAX_USER_FUNCTIONS = 10000,
	MAX_KERNEL_FUNCTIONS = 2000,
	MANY_KERNEL_FUNCTIONS = 50, /* more take kprobes seconds to set up */
	MAX_ACTIVE_CALLS = 4096,    /* the kernel's own limit */
	MAX_CALLEE_DEPTH = 32,
	MAX_COUNTERS = 6,
};

struct probe_request {
	struct pool strings;
	string_list functions; /* each "NAME" or "NAME@IMAGE" */
	bool syscalls, count_only, lines, arguments, stacks;
	struct expressions expressions;
	enum exit_method exits;
	uint64_t callee_depth;  /* 0 without --callees */
	uint64_t max_functions; /* 0 for the usual limits */
	uint64_t max_active; /* calls of a kernel function that can be timed at once; 0 to choose */
	uint64_t trace_limit; /* how many calls are kept one by one */
	uint64_t slower_than;
	uint64_t slowest; /* how many of the slowest calls are kept; 0 for none */
	struct event_list counters;
	/* Given by the command, so that those which set no probes do not load its library. */
	const struct instruction_decoder *decoder;
	const struct btf_reader *btf_reader;
};

static inline bool request_needs_values(const struct probe_request *request)
{
	return request->arguments || request->expressions.count;
}

/* Of functions or call sites. */
static inline uint64_t request_limit(const struct probe_request *request, bool in_kernel)
{
	return request->max_functions ? request->max_functions
	       : in_kernel            ? MAX_KERNEL_FUNCTIONS
				      : MAX_USER_FUNCTIONS;
}

#endif
