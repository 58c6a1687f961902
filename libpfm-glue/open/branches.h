/* Asks for branch records with negotiated events, or says what that would take. */
#ifndef OPLITE_GLUE_OPEN_BRANCHES_H
#define OPLITE_GLUE_OPEN_BRANCHES_H

#include "libpfm-glue/open/negotiate.h"

struct branch_request {
	uint64_t kinds;        /* a branch_sample_type; 0 asks for nothing */
	bool is_for_stacks;    /* so every event must have them */
	bool may_change_event; /* the user named none */
};

/* Sets `branch_kinds` in each event of a core's counters. errnum is ENOTSUP if the CPU cannot. */
struct error *events_add_branches(struct event_list *list, const struct branch_request *request,
				  const struct perf_host *host);

#endif
