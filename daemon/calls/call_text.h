/* A call's arguments and result, as they are shown. */
#ifndef OPLITE_DAEMON_CALLS_CALL_TEXT_H
#define OPLITE_DAEMON_CALLS_CALL_TEXT_H

#include "daemon/probes/plan/plan.h"

/* With no signature, every register that can hold an argument, in hexadecimal. */
void add_arguments(const struct planned_probe *probe, const uint64_t *values, size_t count,
		   struct text *text);
/* Nothing for a function that has none. */
void add_result(const struct planned_probe *probe, uint64_t value, struct text *text);
/* A string has no quotes here, so that it can be typed in a profile specification. */
void add_label_value(const struct fetched *value, struct text *text);

static inline bool is_syscall_error(uint64_t result)
{
	return result >= (uint64_t)-4095;
}

#endif
