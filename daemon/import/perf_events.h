/*
 * The events of a perf.data as operf would have recorded them. On a hybrid CPU perf has one for
 * each kind of core, such as cpu_core/cycles/ and cpu_atom/cycles/, where operf has one for all.
 */
#ifndef OPLITE_DAEMON_IMPORT_PERF_EVENTS_H
#define OPLITE_DAEMON_IMPORT_PERF_EVENTS_H

#include "daemon/import/perf_header.h"
#include "lib/base/file.h"

/* As perf wrote it, but without a kind of core. */
struct path perf_event_text(const struct perf_header *header, const struct perf_attr *event);
/* NULL unless it is for one kind of core. */
const struct perf_core_kind *perf_event_core_kind(const struct perf_header *header,
						  const struct perf_attr *event);
/* The first of those that make one event with this: itself, unless it is for a further kind. */
const struct perf_attr *perf_event_first_part(const struct perf_header *header,
					      const struct perf_attr *event);
/* Adds the kinds of core on which the event, given by its first part, was not recorded. */
void perf_event_add_absent_kinds(const struct perf_header *header, const struct perf_attr *event,
				 struct text *kinds);

#endif
