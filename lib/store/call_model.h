/* The rows that optime adds to a profile. Times are in nanoseconds. */
#ifndef OPLITE_STORE_CALL_MODEL_H
#define OPLITE_STORE_CALL_MODEL_H

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t row_id;

enum probe_kind {
	PROBE_FUNCTION,
	PROBE_LINE,
	PROBE_SYSCALL,
	PROBE_INTERVAL /* from one event to another; it has no CPU time */
};

/* The name of the probe that stands for the targets of calls through pointers. */
#define POINTER_CALLEE "[pointer]"

/* A probed function, line or system call. It has a row even if it was never hit. */
struct probe {
	row_id run;
	enum probe_kind kind;
	row_id parent; /* of a line, its function; of a callee, one of its callers */
	int32_t line;
	const char *file;
	const char *name, *demangled;
	const char *image, *image_path, *module;
	uint64_t address;    /* as a frame's is; for a system call, its number */
	const char *untimed; /* why only its entries were counted; NULL if it was timed */
	uint64_t missed;     /* hits that the kernel skipped (nmissed) */
	uint64_t dropped;    /* calls that --if left out, which no timing counts */
	/* What probing adds to a call, and the part of that which lies within the call's times. */
	uint64_t cost, inner_cost;
	bool in_kernel;
	bool is_by_pointer; /* not stored; see name_pointer_callees */
	bool may_be_short;  /* for a reason that a note of its run gives */
};

/* The calls of one function from one place, by one thread, that began on one CPU. */
struct timing {
	row_id probe, task;
	int32_t cpu;
	/* The function's entry, whose parent is the call site. System calls have none. */
	row_id stack;
	row_id labels;     /* the values of --arg */
	bool is_tail_call; /* so the parent is the entry of the function that jumped here */
	uint64_t calls;
	uint64_t timed; /* the calls whose end was seen, and which the times cover */
	uint64_t errors;
	uint64_t jumps; /* the calls whose time ends at a jump that could not be followed */
	uint64_t wall, on_cpu;
	/* The parts of those two that lie in deeper calls of the same function, and so count there
	 * too. */
	uint64_t recursive_wall, recursive_on_cpu;
	uint64_t self; /* wall time outside other probed calls */
	uint64_t shortest, longest;
};

/* The calls of a timing that took from `least` up to bucket_end(least). */
struct bucket {
	row_id timing;
	uint64_t least, count;
};

/* Each power of two has 32 buckets, so the middle of one is within 1.6% of all that it holds. */
static inline uint64_t bucket_width(uint64_t time)
{
	return time < 64 ? 1 : UINT64_C(1) << (63 - __builtin_clzll(time) - 5);
}

static inline uint64_t bucket_start(uint64_t time)
{
	return time & ~(bucket_width(time) - 1);
}

static inline uint64_t bucket_end(uint64_t least)
{
	return least + bucket_width(least);
}

/* The `event` of a counter that holds a --sum begins with this. Its total is signed. */
#define SUM_PREFIX "sum("

/* How far an event's counter advanced during the calls of a timing. */
struct counter {
	row_id timing;
	const char *event;
	uint64_t calls; /* in which it could be read */
	uint64_t total; /* with recursion counted once */
};

/* A frame of the kernel stack that used the most bytes during a run. */
struct deepest_frame {
	row_id run;
	int32_t position; /* 0 is the innermost */
	uint64_t depth;   /* the bytes in this frame and all its callers */
	uint64_t size;
	const char *function, *module;
	uint64_t offset; /* in the function */
};

/* One call, kept by --trace, --slower-than or --slowest. */
struct call {
	row_id timing;
	uint64_t start; /* from the start of its run */
	int32_t depth;  /* the probed calls that its thread was in */
	/* With --slowest, the place in its run of the outermost call that it is in; otherwise 0. */
	uint64_t rank;
	uint64_t omitted; /* the calls that were not kept, and whose nearest kept caller it is */
	bool returned;
	bool is_cut_short; /* at a jump */
	uint64_t wall, on_cpu;
	const char *arguments, *result; /* as they are shown; NULL without --args */
};

#endif
