/* Follows the mappings of data, and labels the samples of loads, stores and page faults. */
#ifndef OPLITE_DAEMON_SINKS_MEMORY_H
#define OPLITE_DAEMON_SINKS_MEMORY_H

#include "daemon/maps/data_names.h"
#include "daemon/sinks/sink.h"

/* Each sample of the events with these indexes weighs its latency. */
struct error *memory_add_sink(struct sinks *sinks, const struct kernel_sources *kernel,
			      const int_list *latency_events);

#endif
