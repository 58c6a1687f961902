/*
 * The probed calls that one thread is in. Entries and exits are matched by stack pointer, so a call
 * that is left by an exception or longjmp, or whose exit was missed, spoils no other.
 */
#ifndef OPLITE_DAEMON_CALLS_CALL_STACK_H
#define OPLITE_DAEMON_CALLS_CALL_STACK_H

#include "daemon/probes/plan/plan.h"

/* Values that grow while a thread runs. A call's share is the difference from entry to exit. */
enum reading {
	READING_WALL,
	READING_CPU,
	READINGS = MAX_COUNTERS /* when pairing counter hits, counters replace the times */
};

struct readings {
	uint64_t values[READINGS];
};

/* Stack pointers further apart than this are on different stacks, and cannot be compared. */
enum {
	USER_STACK_SIZE = 8 << 20,
	KERNEL_STACK_SIZE = 16 << 10
};

enum call_domain {
	DOMAIN_USER,
	DOMAIN_SYSCALL,
	DOMAIN_KERNEL
};

struct call_position {
	enum call_domain domain;
	uint64_t stack_pointer, return_address;
	bool is_swapped; /* the return address is a return probe's trampoline */
};

/* A call, or the part of one that one line takes. */
struct span {
	uint32_t timing;
	struct readings start;
	struct readings recursive; /* the part so far in deeper calls of the same function */
	uint64_t in_callees;       /* the wall time so far in other probed calls */
};

/* The calls that have ended beneath an open one, for --slowest and --slower-than. */
struct calls_beneath {
	size_t first;           /* where they begin among the thread's held calls */
	size_t first_unsettled; /* and among its unsettled ones */
	uint32_t level;         /* the open call's index in the call stack */
	uint64_t omitted;       /* those that were dropped, and have no held caller */
	uint64_t last_end;
};

struct open_call {
	uint32_t probe;
	enum ending ending;
	struct call_position position;
	enum {
		CALL_CHOSEN,
		CALL_UNDECIDED,
		CALL_DROPPED
	} choice; /* see call_choice.h */
	bool is_tail_call;
	bool is_stale;        /* its program has been replaced */
	uint32_t outer;       /* the depth of the nearest call of the same function, plus 1; or 0 */
	uint32_t trampolines; /* return addresses replaced by the trampoline, up to here */
	int32_t depth;        /* among the calls that are timed */
	uint32_t losses;      /* the count of losses at its entry */
	uint32_t planned_call, level; /* of a callee: where it was called, and how far down */
	uint32_t entry_frame;
	struct span whole, line;
	struct calls_beneath beneath;
	uint32_t line_probe;
	uint64_t entry_location, line_offset;
	bool is_traced, has_jumped;
	uint8_t value_count;
	uint64_t values[MAX_HIT_VALUES];
};

typedef VECTOR(struct open_call) call_stack;

static inline bool call_swaps_return_address(const struct open_call *call)
{
	return call->ending == ENDING_RETURN_PROBE && call->position.domain == DOMAIN_USER;
}

enum entry_kind {
	ENTRY_BY_CALL,
	ENTRY_BY_JUMP, /* from the call at the top */
	ENTRY_BY_LOOP  /* which is no new call */
};

/* How many of the calls can still be in progress when a function is entered here. */
size_t call_stack_live(const call_stack *calls, struct call_position position);
/* False if the top call has the same stack pointer but cannot have led here, so it is over. */
bool call_stack_classify(const call_stack *calls, const struct plan *plan, uint32_t probe,
			 struct call_position position, enum entry_kind *kind);
/* These give the depth of the call that ends, plus 1; or 0 if its entry was not seen. */
size_t call_stack_find_return(const call_stack *calls, uint32_t probe,
			      struct call_position position);
size_t call_stack_find_exit(const call_stack *calls, struct call_position position);
/* The same for the innermost call of a function; of a system call if `probe` is 0. */
size_t call_stack_find(const call_stack *calls, uint32_t probe);
/* The same for the nearest chosen caller: the innermost of `depth` calls that is not dropped. */
size_t call_stack_find_chosen(const call_stack *calls, size_t depth);

#endif
