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

#endif
