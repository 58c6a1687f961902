/*
 * Tells from a sample's kernel callchain whether the CPU was running a task, a softirq or an
 * interrupt handler. No sample type carries preempt_count, so the entry functions are the evidence.
 */
#ifndef OPLITE_DAEMON_RECORDS_INTERRUPT_CONTEXT_H
#define OPLITE_DAEMON_RECORDS_INTERRUPT_CONTEXT_H

#include "lib/base/cursor.h"
#include "lib/base/vector.h"

enum interrupt_context {
	CONTEXT_UNKNOWN,
	CONTEXT_TASK,
	CONTEXT_HARDIRQ,
	CONTEXT_NMI,
	CONTEXT_SOFTIRQ, /* in the loop that calls the handlers below */
	CONTEXT_HI,
	CONTEXT_TIMER,
	CONTEXT_NET_TX,
	CONTEXT_NET_RX,
	CONTEXT_BLOCK,
	CONTEXT_IRQ_POLL,
	CONTEXT_TASKLET,
	CONTEXT_SCHED,
	CONTEXT_HRTIMER,
	CONTEXT_RCU,
	CONTEXT_COUNT
};

/* The functions that show a context. A zeroed one is empty. */
struct context_markers {
	VECTOR(struct context_marker) functions; /* by address */
};

struct context_marker {
	uint64_t start, end;
	enum interrupt_context context;
};

struct kallsyms;

/* It stays empty if the kernel hides its addresses. */
struct error *context_markers_init(struct context_markers *markers,
				   const struct kallsyms *kallsyms);
void context_markers_deinit(struct context_markers *markers);
/* `chain` is a PERF_SAMPLE_CALLCHAIN, with its PERF_CONTEXT entries. */
enum interrupt_context context_of_chain(const struct context_markers *markers, struct cursor chain);
/* The label's value, such as "softirq NET_RX". */
const char *interrupt_context_name(enum interrupt_context context);

#endif
