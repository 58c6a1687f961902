/* The negotiation's steps. Private to libpfm-glue. */
#ifndef OPLITE_GLUE_OPEN_HOST_H
#define OPLITE_GLUE_OPEN_HOST_H

#include "libpfm-glue/open/negotiate.h"

/* host.c */
bool is_unsupported(int cause);
/* For trying one event of the list. */
struct perf_host host_with_leader(const struct perf_host *host, const struct event_list *list,
				  const struct event_spec *event);
/* Gives 0 if these would open as one group on each kind of core that has the first, or errno. */
int events_try(const struct perf_host *host, const struct event_spec *events, size_t count);
enum trial_result event_try_sampling(const struct perf_host *host, const struct event_spec *event);

/* precision.c: once every event opens without precision, gives each its own. */
struct error *events_settle_precision(struct event_list *list, const int *wanted,
				      const struct perf_host *host);

#endif
