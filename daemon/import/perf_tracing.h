/* The formats of a perf.data's tracepoints, from its HEADER_TRACING_DATA. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_TRACING_H
#define OPLITE_DAEMON_IMPORT_PERF_TRACING_H

#include "daemon/import/perf_header.h"
#include "daemon/records/event_fields.h"

/* Adds each event whose samples have fields, unless its format is missing or damaged. */
struct error *perf_tracing_add_events(const struct perf_header *header, struct field_plan *plan);

#endif
