/* Reads an instance's per-CPU ring buffers, through trace_pipe_raw, into events in time order. */
#ifndef OPLITE_DAEMON_FTRACE_BUFFERS_H
#define OPLITE_DAEMON_FTRACE_BUFFERS_H

#include "daemon/ftrace/instance.h"
#include "daemon/records/record.h"

/* The kernel's enum trace_type; the same as the ids in events/ftrace/. */
enum {
	FTRACE_FUNCTION = 1
};

enum {
	FTRACE_EVENT_WORDS = 5
};

struct ftrace_event {
	uint64_t time, sequence;
	int32_t cpu, tid;
	uint16_t type;
	uint8_t interrupt; /* 0 in a task; else it differs for softirqs, hardirqs and NMIs */
	/* What follows the common fields, padded with zeroes. For a function, ip and parent_ip. */
	uint64_t words[FTRACE_EVENT_WORDS];
};

struct ftrace_cpu {
	int cpu, fd;
	uint64_t lost;
};

struct kbuffer;

/* A zeroed one can be closed. */
struct ftrace_buffers {
	const struct ftrace_instance *instance;
	VECTOR(struct ftrace_cpu) cpus;
	struct kbuffer *parser;
	char *page;
	VECTOR(struct ftrace_event) pending;
	uint64_t sequence;
};

typedef struct error *ftrace_visitor(void *context, const struct ftrace_event *event);

struct error *ftrace_buffers_open(struct ftrace_buffers *buffers,
				  const struct ftrace_instance *instance);
/*
 * Visits the events before `until`, which is a time that has passed, or UINT64_MAX once tracing is
 * off. Later ones are kept for the next call, so a thread's stay in order when it migrates. Adds a
 * RECORD_LOSS for what a full buffer has dropped.
 */
struct error *ftrace_buffers_read(struct ftrace_buffers *buffers, uint64_t until,
				  ftrace_visitor *visit, void *context,
				  struct record_batch *losses);
void ftrace_buffers_close(struct ftrace_buffers *buffers);

#endif
