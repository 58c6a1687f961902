/* The events that sample loads and stores on this machine, through Intel's PEBS or AMD's IBS. */
#ifndef OPLITE_GLUE_MEMORY_EVENTS_H
#define OPLITE_GLUE_MEMORY_EVENTS_H

#include "libpfm-glue/pmu.h"

struct memory_request {
	bool loads, stores;           /* neither is set unless memory was asked for */
	uint64_t min_latency, period; /* 0 for the default */
	bool weighs_period;           /* even where there is a latency */
	bool has_frequency, copies_stacks;
};

/* "loads,stores,ldlat=N,period=N", or any part of that. */
struct error *memory_request_parse(const char *text, struct memory_request *request);
/* Before setting rates. The error says what hardware it takes. */
struct error *event_list_add_memory(struct event_list *list, const struct pmu_list *pmus,
				    const struct memory_request *request);

/* Whether Intel's event with this code measures latency, as those of PEBS load latency do. */
static inline bool intel_code_has_latency(uint64_t config)
{
	uint16_t code = (uint16_t)config;
	return code == 0x01cd || code == 0x02cd || code == 0x05d0 || code == 0x06d0 ||
	       code == 0x100b;
}

#endif
