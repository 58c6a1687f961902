/* Adds up calls by function, thread, CPU and call site, so that memory does not grow with them. */
#ifndef OPLITE_DAEMON_CALLS_CALL_AGGREGATOR_H
#define OPLITE_DAEMON_CALLS_CALL_AGGREGATOR_H

#include "daemon/probes/plan/plan.h"
#include "daemon/records/row_batch.h"

struct timing_key {
	uint32_t probe, task, stack;
	int32_t cpu;
	uint32_t is_tail_call;
	uint32_t labels;
};

/* The labels of a row that is never stored; see call_choice.h. */
#define PLACEHOLDER_LABELS UINT32_MAX

/* The plan's probes come first, and then the system calls that were seen. */
struct call_aggregator {
	const struct plan *plan;
	struct pool *strings;
	struct table syscalls, numbers, timings, buckets, counters;
	uint32_t last_timing, last_bucket, last_counter;
	size_t probes_sent;
	VECTOR(uint64_t) dropped; /* the calls that --if left out, by probe number */
};

void call_aggregator_init(struct call_aggregator *aggregator, const struct plan *plan,
			  struct pool *strings);
void call_aggregator_deinit(struct call_aggregator *aggregator);
struct error *call_aggregator_syscall(struct call_aggregator *aggregator, uint32_t syscall,
				      uint32_t *probe);
const struct planned_probe *call_aggregator_probe(const struct call_aggregator *aggregator,
						  uint32_t number);
struct error *call_aggregator_find(struct call_aggregator *aggregator, struct timing_key key,
				   int32_t tid, uint32_t *number);
struct error *call_aggregator_drop(struct call_aggregator *aggregator, uint32_t probe);
/* To add to. The pointer lasts until the next call_aggregator_find. */
struct timing *call_aggregator_timing(struct call_aggregator *aggregator, uint32_t number);
/* Counts a call as timed, and adds it to the distribution. */
struct error *call_aggregator_time(struct call_aggregator *aggregator, uint32_t number,
				   uint64_t wall);
struct error *call_aggregator_counter(struct call_aggregator *aggregator, uint32_t number,
				      uint32_t counter, uint64_t increase);
/* For --sum. A value that would overflow the total is not added. */
struct error *call_aggregator_sum(struct call_aggregator *aggregator, uint32_t number,
				  uint32_t expression, int64_t value, bool *is_added);
/* Adds the rows that are new or have changed. With `is_last`, every probe's, for its misses. */
struct error *call_aggregator_flush(struct call_aggregator *aggregator, bool is_last,
				    struct batch_calls *batch);
/* Only the timings, buckets and counters. */
struct error *call_aggregator_flush_sums(struct call_aggregator *aggregator,
					 struct batch_calls *batch);
/* For a compaction: moves the sums to `old`, which is then the caller's, and keeps the probes. */
struct error *call_aggregator_restart(struct call_aggregator *aggregator,
				      struct call_aggregator *old);
/* After a flush, drops the rows of threads that can add no more to them. */
void call_aggregator_forget(struct call_aggregator *aggregator,
			    bool (*is_gone)(const void *context, int32_t tid), const void *context);

#endif
