/*
 * The kernel's stack tracer checks the stack's size at each function entry, and keeps the largest.
 * There is one for the whole machine, so it is claimed only if nobody uses it, and then put back.
 */
#ifndef OPLITE_DAEMON_FTRACE_STACK_TRACER_H
#define OPLITE_DAEMON_FTRACE_STACK_TRACER_H

#include "daemon/ftrace/sweeper.h"
#include "lib/base/pool.h"
#include "lib/base/vector.h"
#include "lib/store/model.h"

typedef VECTOR(struct deepest_frame) deepest_frames;

/* A zeroed one can be closed. */
struct stack_tracer {
	bool is_open;
	int tracefs, max_size; /* a flock on the second keeps other recorders out */
	long long old_max_size;
	struct sweeper sweeper;
};

/* Call it before there are threads, and call stack_tracer_close even if it fails. */
struct error *stack_tracer_claim(struct stack_tracer *tracer);
struct error *stack_tracer_start(const struct stack_tracer *tracer);
/* Stops it, and gives the deepest stack from its innermost frame. */
struct error *stack_tracer_stop(const struct stack_tracer *tracer, struct pool *strings,
				deepest_frames *frames);
void stack_tracer_close(struct stack_tracer *tracer);

#endif
