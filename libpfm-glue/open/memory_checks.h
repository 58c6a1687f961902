/* The negotiation, for a list that may have the events of memory_events.h. */
#ifndef OPLITE_GLUE_OPEN_MEMORY_CHECKS_H
#define OPLITE_GLUE_OPEN_MEMORY_CHECKS_H

#include "libpfm-glue/open/negotiate.h"

/* As events_negotiate, but a memory event that would give no addresses is an error. */
struct error *events_negotiate_with_memory(struct event_list *list, const struct perf_host *host);

#endif
