/*
 * Pairs one thread's hits into calls. A metric source says what is measured over each call: hits
 * that bring counters are paired apart from those that are timed, each on a stack of their own.
 */
#ifndef OPLITE_DAEMON_CALLS_PAIRING_H
#define OPLITE_DAEMON_CALLS_PAIRING_H

#include "daemon/calls/calls.h"
#include "daemon/calls/page_faults.h"

enum metric_source_id {
	METRICS_TIME,
	METRICS_COUNTERS,
	METRIC_SOURCES
};

struct caller {
	struct caller_key {
		int32_t tid; /* each CPU's idle task has a negative one */
		enum metric_source_id source;
	} key;
	call_stack calls;
	held_calls held;
	held_calls unsettled;   /* traced, but their depth falls if --if drops an open call */
	uint64_t watched_until; /* its exit or the end of the recording; 0 before that */
	struct readings now;
	uint64_t off_since, off_total;
	struct page_faults faults;
	/* If not, its next sys_exit may end a fork, or a call from before the attach. */
	bool has_made_syscall;
};

struct hit {
	struct calls *calls;
	const struct metric_source *source;
	const struct record *record;
	const struct thread *thread;
	struct caller *caller;
	struct call_position position;
};

static inline const uint64_t *hit_result(const struct hit *hit)
{
	const struct record *record = hit->record;
	if (hit->position.domain == DOMAIN_SYSCALL)
		return &record->hit.result;
	return record->values ? record->values->items : NULL;
}

struct metric_source {
	/* Brings the caller's readings up to the hit. */
	struct error *(*read)(const struct hit *hit);
	struct error *(*add_span)(struct calls *calls, const struct span *span,
				  const struct readings *passed);
	/* These may be NULL. */
	struct error *(*see_syscall)(const struct hit *hit, bool is_entry);
	void (*begin_span)(struct calls *calls, const struct span *span);
	void (*begin_call)(const struct hit *hit, struct open_call *call);
	struct error *(*end_call)(const struct hit *hit, const struct open_call *call);
};

struct error *pair_site(struct hit *hit);
struct error *pair_syscall(struct hit *hit, bool is_entry);
struct error *pairing_push(const struct hit *hit, struct open_call *call);
/* Ends the call at that depth, counted from 1, and those that end with it; none if it is 0. */
struct error *pairing_end_call(const struct hit *hit, size_t depth, bool by_jump);
/* Pops the stack to that depth. The popped calls have been counted, and stay untimed. */
struct error *abandon_above(struct calls *calls, struct caller *caller, size_t depth);
struct error *begin_span(const struct hit *hit, struct timing_key key, struct span *span);

#endif
