/* operf's --topdown and --metric: the events that they add, and the formulas for the profile. */
#ifndef OPLITE_DAEMON_SAMPLING_METRIC_OPTIONS_H
#define OPLITE_DAEMON_SAMPLING_METRIC_OPTIONS_H

#include "libpfm-glue/topdown.h"

/* A zeroed one asks for nothing. */
struct metric_options {
	bool wants_topdown;
	enum topdown_use topdown_use;
	struct text definitions;
};

struct error *metric_options_set_topdown(struct metric_options *options, const char *value);
/* After the user's own events have been added. errnum is ENOTSUP if --topdown cannot be had. */
struct error *metric_options_add_events(const struct metric_options *options,
					struct event_list *events);

#endif
