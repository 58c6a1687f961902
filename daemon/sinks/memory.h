/*
 * Labels the samples of loads, stores and page faults. As a sink it only follows the mappings; the
 * counts sink asks it for each sample's labels.
 */
#ifndef OPLITE_DAEMON_SINKS_MEMORY_H
#define OPLITE_DAEMON_SINKS_MEMORY_H

#include "daemon/maps/data_names.h"
#include "daemon/sinks/sink.h"

/* Before the counts sink. */
struct error *memory_add_sink(struct sinks *sinks, const struct kernel_sources *kernel);
/* Makes each sample of the event weigh its latency. */
struct error *memory_weigh_by_latency(struct sink *sink, uint32_t event);
/* Adds to *labels, and may replace *weight. */
struct error *memory_label(struct sink *sink, const struct record *record,
			   const struct process *process, uint32_t *labels, uint64_t *weight);

#endif
