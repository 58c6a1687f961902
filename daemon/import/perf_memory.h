/* What an import keeps of data addresses, their sources and latencies. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_MEMORY_H
#define OPLITE_DAEMON_IMPORT_PERF_MEMORY_H

#include "daemon/import/perf_source.h"
#include "daemon/sinks/memory.h"

/* Whether this --weight, which may be NULL, is for memory samples and not a tracepoint's field. */
bool perf_memory_takes_weight(const struct perf_header *header, const char *weight);
/* Sets weight_field in the rows of the events that will weigh their latency. */
void perf_memory_choose_weights(const struct perf_header *header, const char *weight,
				const struct record_batch *first_batch, event_rows *events);
/* Before the counts sink. It adds none if the file has nothing for it. */
struct error *perf_memory_add_sink(const struct perf_header *header, const event_rows *events,
				   const struct kernel_sources *kernel, struct sinks *sinks);
/* The sample fields of this event that are kept, or that are empty for such an event. */
uint64_t perf_memory_kept_fields(const struct perf_attr *event, bool has_dropped_latency);
/* Whether a sample of the batch has a latency that is not its weight. */
bool perf_memory_drops_latency(const struct record_batch *records, const event_rows *events);

#endif
