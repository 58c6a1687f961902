/* Where a call came from, as a stack of the profile. */
#ifndef OPLITE_DAEMON_CALLS_CALL_SITE_H
#define OPLITE_DAEMON_CALLS_CALL_SITE_H

#include "daemon/calls/call_stack.h"
#include "daemon/sinks/sink.h"

struct call_site {
	uint32_t jumper; /* for a tail call, the entry frame of the function that made it */
	/* The answer. Both stay 0 for a system call that has no stack. */
	uint32_t entry_frame, stack;
};

struct call_position call_position_of(const struct plan *plan, const struct site *site,
				      const struct record *hit, struct process *process);
/* The whole stack if the hit has one, and otherwise the function on top of its caller. */
struct error *call_site_find(const struct sink_context *context, const struct record *hit,
			     struct process *process, struct call_position position,
			     struct call_site *site);
/* Before Linux 5.16, a callchain has the kretprobe trampoline instead of a timed call's caller. */
void call_site_keep_trampolines(const struct plan *plan, struct sampled_stack *stack);

#endif
