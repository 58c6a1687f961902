/* The calls that are kept one by one, for --trace. */
#ifndef OPLITE_DAEMON_CALLS_CALL_TRACE_H
#define OPLITE_DAEMON_CALLS_CALL_TRACE_H

#include "daemon/calls/pairing.h"

/* Reserves a row within the trace's limit, or counts the call as left out. */
bool call_trace_claim(struct calls *calls);
/* `end` and `result` are NULL if they were not seen. */
struct error *call_trace_add(struct calls *calls, struct caller *caller,
			     const struct open_call *call, const struct readings *end,
			     const uint64_t *result);
/* Adds it to the batch, or to the thread's unsettled calls while its depth may change. */
struct error *call_trace_store(struct calls *calls, struct caller *caller,
			       const struct held_call *call);
/* Adds the unsettled calls to the batch, if no call is open. */
struct error *call_trace_settle(struct calls *calls, struct caller *caller);
/* Before a call that --if has dropped is popped. */
struct error *call_trace_drop(struct calls *calls, struct caller *caller,
			      const struct open_call *call);

#endif
