/*
 * The function tracer gives only a return address, which a tail call inherits from the function
 * that jumps. The two are told apart by the kernel's code, read from /proc/kcore: what the
 * instruction before that address calls, and where the last function to be given it can jump.
 */
#ifndef OPLITE_DAEMON_FTRACE_TAIL_CALLS_H
#define OPLITE_DAEMON_FTRACE_TAIL_CALLS_H

#include "daemon/probes/plan/plan.h"
#include "lib/symbols/kernel/kcore.h"

/* A zeroed one can be closed. Functions are given by the address of their first instruction. */
struct tail_calls {
	const struct plan *plan;
	struct kcore kcore;
	struct table targets, scanned, jumps;
};

/* One thread's: for each return address, the function that was last entered with it. */
struct last_entry {
	struct last_entry_key {
		uint64_t return_address, interrupt;
	} key;
	uint64_t function;
};

/* If it fails, tail_calls_find finds none. */
struct error *tail_calls_open(struct tail_calls *tail_calls, const struct plan *plan);
/* Takes each entry of a thread in order. `jumper` is 0 unless a probed function jumped here. */
struct error *tail_calls_find(struct tail_calls *tail_calls, struct table *last_entries,
			      struct last_entry entry, uint64_t *jumper);
void tail_calls_close(struct tail_calls *tail_calls);

/* The probed function that starts at the address, or an ENDBR64, BTI or patch site before it. */
const struct site *kernel_entry_near(const struct plan *plan, uint64_t address);

#endif
