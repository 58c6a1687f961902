/* What a switch's kernel callchain and user registers tell of the wait that begins with it. */
#ifndef OPLITE_DAEMON_SINKS_WAIT_CALLS_H
#define OPLITE_DAEMON_SINKS_WAIT_CALLS_H

#include "daemon/records/record.h"
#include "lib/symbols/kernel/kallsyms.h"

enum wait_call {
	CALL_OTHER,
	CALL_SCHEDULE,
	CALL_GET_SIGNAL,
	CALL_FREEZER,
	CALL_WAIT4,
	CALL_WAITID,
	CALL_FUTEX
};

struct wait_function {
	uint64_t start, end;
	enum wait_call call;
};

/* The kernel functions that mark those calls, by address. A zeroed one knows none. */
struct wait_calls {
	VECTOR(struct wait_function) functions;
};

/* The task whose exit ends a wait. */
struct awaited_task {
	enum {
		AWAITS_NO_TASK,
		AWAITS_ANY_CHILD,
		AWAITS_CHILD,
		AWAITS_THREAD
	} kind;
	int32_t id; /* the child's pid, or the thread's tid */
};

struct error *wait_calls_init(struct wait_calls *calls, const struct kallsyms *kallsyms);
void wait_calls_deinit(struct wait_calls *calls);
/* A frozen task reports the state of an ordinary wait, so only its stack shows it. */
bool wait_is_frozen(const struct wait_calls *calls, const struct sampled_stack *stack);
/* No task, unless the call's arguments leave no doubt. Both accept a NULL stack. */
struct awaited_task wait_awaited_task(const struct wait_calls *calls,
				      const struct sampled_stack *stack);

#endif
