/* The probes of one recording, from the user's request until they are removed. */
#ifndef OPLITE_DAEMON_PROBES_ATTACH_SESSION_H
#define OPLITE_DAEMON_PROBES_ATTACH_SESSION_H

#include "daemon/perf/sampler.h"
#include "daemon/probes/attach/uprobe_pins.h"
#include "lib/symbols/find/finder.h"

struct probe_session {
	struct plan plan;
	struct probe_owner owner;
	struct probe_events probe_events;
	struct uprobe_pins uprobe_pins;
	bool can_read_inherited, has_blind_spot, is_detached;
};

/* Leaves the probes defined but not yet open. Call probe_session_close even if it fails. */
struct error *probe_session_open(struct probe_session *session, const struct probe_request *request,
				 const struct target *target, struct finder *finder,
				 const struct stack_options *stacks);
/* Call it with each complete round. */
struct error *probe_session_pass(struct probe_session *session, struct sampler *sampler,
				 const struct record_batch *records);
/* Puts in the plan the hits that were, or may have been, missed. */
struct error *probe_session_finish(struct probe_session *session);
/* After their events have been closed. Accepts a zeroed one. */
void probe_session_close(struct probe_session *session);
bool probe_session_uses_kernel(const struct probe_session *session);
/* How many are opened for each thread and CPU. */
size_t probe_session_events(const struct probe_session *session);

#endif
