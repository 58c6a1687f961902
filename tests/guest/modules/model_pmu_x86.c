// SPDX-License-Identifier: GPL-2.0
/* What Intel's and AMD's drivers share, from arch/x86/events/core.c. */
#include "model_pmu.h"

/* set_ext_hw_attr */
static int cache_code(u64 config, const cache_codes *cache)
{
	u8 level = config, operation = config >> 8, result = config >> 16;

	if (level >= PERF_COUNT_HW_CACHE_MAX || operation >= PERF_COUNT_HW_CACHE_OP_MAX ||
	    result >= PERF_COUNT_HW_CACHE_RESULT_MAX)
		return -1;
	return (*cache)[level][operation][result];
}

/* x86_setup_perfctr. In the tables, 0 is an event that this CPU lacks and -1 one that is absurd. */
int x86_event_code(struct perf_event *event, const int *generic, const cache_codes *cache,
		   u64 *code)
{
	const struct perf_event_attr *attr = &event->attr;
	int found;

	if (attr->type == event->pmu->type) {
		*code = attr->config;
		return 0;
	}
	if (attr->type == PERF_TYPE_HW_CACHE)
		found = cache_code(attr->config, cache);
	else
		found = attr->config < PERF_COUNT_HW_MAX ? generic[attr->config] : -1;
	if (found <= 0)
		return found ? -EINVAL : -ENOENT;
	*code = found;
	return 0;
}

/* x86_pmu_event_init */
bool x86_takes_type(const struct perf_event *event)
{
	u32 type = event->attr.type;

	return type == event->pmu->type || type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}
