/*
 * daemon/probes/attach/ is the source of probe hits. It defines a plan's sites in tracefs, opens
 * them through daemon/perf/, and removes them again. It is the only part of optime that changes
 * anything in the kernel.
 */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_SESSION_H
#define OPLITE_DAEMON_PROBES_ATTACH_SESSION_H

#include "daemon/ftrace/function_hits.h"
#include "daemon/perf/evlist.h"
#include "daemon/perf/stack_options.h"
#include "daemon/probes/attach/uprobe_pins.h"
#include "lib/symbols/find/finder.h"

enum {
	FAULT_EVENTS = 3
};

struct probe_session {
	struct event_source source;
	/* Set these two before it is opened. */
	size_t ring_bytes;
	const struct message_sink *messages;

	const struct pmu_list *pmus;
	struct stack_options stacks;
	struct plan plan;
	struct probe_owner owner;
	struct probe_events probe_events;
	struct function_hits function_hits;
	struct uprobe_pins uprobe_pins;
	bool can_read_inherited, has_blind_spot, is_detached;
	bool watches_faults; /* as a user probe follows a pointer */
};

/* Leaves the probes defined but not yet open. Call probe_session_close even if it fails. */
struct error *probe_session_open(struct probe_session *session, const struct probe_request *request,
				 const struct target *target, struct finder *finder,
				 const struct pmu_list *pmus, const struct stack_options *stacks);
/* After their events have been closed. Accepts a zeroed one. */
void probe_session_close(struct probe_session *session);

#endif
