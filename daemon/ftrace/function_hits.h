/*
 * Gives the entries of a plan's kernel functions as hits, from the function tracer. It patches them
 * all in one pass, whereas each kprobe that is armed makes ftrace walk every function again.
 */
#ifndef OPLITE_DAEMON_FTRACE_FUNCTION_HITS_H
#define OPLITE_DAEMON_FTRACE_FUNCTION_HITS_H

#include "daemon/ftrace/buffers.h"
#include "daemon/ftrace/tail_calls.h"
#include "lib/base/message.h"

/* A zeroed one does nothing, and can be closed. */
struct function_hits {
	const struct plan *plan;
	struct ftrace_instance instance;
	struct ftrace_buffers buffers;
	struct tail_calls tail_calls;
	struct table threads;
	size_t threads_to_prune_at;
	int32_t command; /* until its exec has been seen */
	uint64_t since, until;
	struct error *failure;
};

/* Marks in the plan the functions that ftrace cannot trace. Close it even if this fails. */
struct error *function_hits_open(struct function_hits *hits, struct plan *plan,
				 const struct target *target, size_t buffer_bytes,
				 const struct message_sink *messages);
/* A failure is given by the next read. */
void function_hits_start(struct function_hits *hits);
/* Before the sideband is drained, so that the batch has the forks and execs that precede the hits.
 */
struct error *function_hits_mark(struct function_hits *hits, bool is_last);
/* `clock_offset` is the evlist's. */
struct error *function_hits_read(struct function_hits *hits, int64_t clock_offset,
				 struct record_batch *records);
void function_hits_close(struct function_hits *hits);

#endif
