/* Chooses the calls that --slowest and --slower-than keep, with the calls beneath them. */
#ifndef OPLITE_DAEMON_CALLS_OUTLIERS_H
#define OPLITE_DAEMON_CALLS_OUTLIERS_H

#include "daemon/calls/pairing.h"

static inline bool keeps_outliers(const struct calls *calls)
{
	const struct probe_request *request = calls->options.plan->request;
	return request->slowest || request->slower_than;
}

/* Before the call is pushed. */
void outliers_begin_call(struct calls *calls, struct caller *caller, struct open_call *call);
/* Before the call is popped. The row's strings are copied. */
struct error *outliers_end_call(struct calls *calls, struct caller *caller,
				const struct open_call *call, const struct call *row);
/* The same for a call that --if drops at its end. The calls beneath it go to its caller. */
struct error *outliers_drop_call(struct calls *calls, struct caller *caller,
				 const struct open_call *call);
void outliers_forget_thread(struct calls *calls, struct caller *caller);
/* Between call_aggregator_restart and the first new timing. */
struct error *outliers_carry_over(struct calls *calls, struct row_batch *last_batch);

#endif
