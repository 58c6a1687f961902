/* The events that metrics name, as members of an event list. */
#ifndef OPLITE_GLUE_METRIC_EVENTS_H
#define OPLITE_GLUE_METRIC_EVENTS_H

#include "lib/base/metric.h"
#include "libpfm-glue/event.h"

enum {
	ELAPSED_TIME = -1 /* in the place of an index, for DURATION_EVENT */
};

/*
 * Finds each of the set's events that `indexes` does not cover yet, adding to the list those that
 * it lacks, and appends their indexes. A name with no modifiers also finds an event that has some.
 */
struct error *metric_events_find(struct event_list *list, const struct metric_set *set,
				 enum event_use use, int_list *indexes);

#endif
