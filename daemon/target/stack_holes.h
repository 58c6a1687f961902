/*
 * perf_output_sample_ustack copies with page faults disabled, so it stops at the first page that
 * was never touched, such as the middle of a large local array. Reading a byte of that page with
 * process_vm_readv maps the shared zero page there. That costs the target no memory, and lets later
 * copies pass.
 */
#ifndef OPLITE_DAEMON_TARGET_STACK_HOLES_H
#define OPLITE_DAEMON_TARGET_STACK_HOLES_H

#include <stdint.h>

/* A zeroed one is ready. */
struct stack_holes {
	unsigned refusals;
};

/* Does nothing unless `start`, where a copy ended, begins a page. Failure leaves stacks cut. */
void stack_holes_fill(struct stack_holes *holes, int32_t tid, uint64_t start, uint64_t end);

#endif
