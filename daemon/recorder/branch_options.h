/* How --branches and --callgraph=lbr fit with operf's other options. */
#ifndef OPLITE_DAEMON_RECORDER_BRANCH_OPTIONS_H
#define OPLITE_DAEMON_RECORDER_BRANCH_OPTIONS_H

#include "daemon/recorder/recorder.h"

/* Fills in options->branches, whose kinds are those of --branches so far. */
struct error *branch_options_complete(struct recorder_options *options, bool off_cpu,
				      bool has_default_event);
/* At least `pages`, and enough for the branch records that come between two drains. */
size_t branch_options_ring_pages(const struct recorder_options *options,
				 const struct event_list *events, size_t pages);
/* With no -e, adds cycles if other options brought only events that keep no branches. */
struct error *branch_options_add_event(const struct branch_request *request,
				       struct event_list *events);

#endif
