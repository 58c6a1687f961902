/*
 * Applies --if, --arg and --sum. With any of them, a call begins in a placeholder row that is never
 * stored. It moves to a real row if it is chosen: at its entry, or at its end if retval is needed.
 * A call that is not chosen is still paired, but otherwise treated as if it had no probe.
 */
#ifndef OPLITE_DAEMON_CALLS_CALL_CHOICE_H
#define OPLITE_DAEMON_CALLS_CALL_CHOICE_H

#include "daemon/calls/calls.h"

/* Does nothing unless the call is undecided. `result` is NULL if it was not seen. */
struct error *call_choose(struct calls *calls, int32_t tid, struct open_call *call,
			  const uint64_t *result);
/* Replaces a timing's label set by its number after the compaction. */
struct error *call_labels_move(struct calls *calls, struct compaction *compaction,
			       uint32_t *labels);
/* Says how many values could not be used. */
struct error *call_choice_add_notes(struct calls *calls);

#endif
