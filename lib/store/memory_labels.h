/* The labels of a sampled load, store or page fault. doc/slow-code.md has their values. */
#ifndef OPLITE_STORE_MEMORY_LABELS_H
#define OPLITE_STORE_MEMORY_LABELS_H

#include <linux/perf_event.h>

#include "lib/base/text.h"
#include "lib/store/model.h"

#define ACCESS_LABEL "access"
#define LEVEL_LABEL "level"
#define SNOOP_LABEL "snoop"
#define TLB_LABEL "tlb"
#define LOCK_LABEL "lock"
#define DATA_LABEL "data"
#define CACHELINE_LABEL "cacheline"
#define OFFSET_LABEL "offset"

#define LOAD_ACCESS "load"
#define STORE_ACCESS "store"
/* The line came out of another core's cache: modified, or as Arm and POWER report it. */
#define HITM_SNOOP "hitm"
#define PEER_SNOOP "peer"

/* The weight_field of an event whose samples each weigh their own latency, in cycles. */
#define LATENCY_WEIGHT "latency"

enum {
	CACHE_LINE_SIZE = 64
};

static inline bool is_memory_label(const char *key)
{
	static const char *const keys[] = {ACCESS_LABEL,    LEVEL_LABEL, SNOOP_LABEL,
					   TLB_LABEL,       LOCK_LABEL,  DATA_LABEL,
					   CACHELINE_LABEL, OFFSET_LABEL};
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (!strcmp(key, keys[i]))
			return true;
	}
	return false;
}

/* A tracepoint may have a field of the same name. */
static inline bool event_weighs_latency(const struct event *event)
{
	return event->type != PERF_TYPE_TRACEPOINT &&
	       same_text(event->weight_field, LATENCY_WEIGHT);
}

#endif
