#include "daemon/self_test/own_counts.h"

#include <sys/syscall.h>

#include "daemon/self_test/workloads.h"

struct error *count_own_loop(const struct pmu_list *pmus, const struct event_list *events,
			     uint64_t iterations, count_list *counts)
{
	struct target_options options DEINIT(target_options_deinit) = {0};
	TRY(vector_push(&options.tids, (int)syscall(SYS_gettid)));
	struct target target = {.options = &options};
	struct counters counters DEINIT(counters_close) = {
		.target = &target, .events = events, .pmus = pmus};
	TRY(counters_open(&counters));
	workload_count_down(iterations);
	return counters_read(&counters, false, counts);
}
