#include "libpfm-glue/open/features.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "libpfm-glue/open/negotiate.h"

/* PERF_FORMAT_LOST, which older headers lack. */
enum {
	READS_LOST = 1 << 4
};

static bool kernel_accepts(struct kernel_features wanted)
{
	struct perf_event_attr attr = dummy_event_attr();
	attr.disabled = 1;
	attr.ksymbol = wanted.kernel_code;
	attr.cgroup = wanted.cgroups;
	attr.sample_type = wanted.cgroups ? PERF_SAMPLE_CGROUP : 0;
	attr.build_id = wanted.build_ids;
	attr.read_format = wanted.lost_counts ? READS_LOST : 0;
	int fd CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	return fd >= 0;
}

struct kernel_features kernel_features_detect(void)
{
	struct kernel_features all = {true, true, true, true};
	if (kernel_accepts(all))
		return all;
	return (struct kernel_features){
		.kernel_code = kernel_accepts((struct kernel_features){.kernel_code = true}),
		.cgroups = kernel_accepts((struct kernel_features){.cgroups = true}),
		.build_ids = kernel_accepts((struct kernel_features){.build_ids = true}),
		.lost_counts = kernel_accepts((struct kernel_features){.lost_counts = true}),
	};
}

bool can_read_inherited_events(void)
{
	struct perf_event_attr attr = dummy_event_attr();
	attr.disabled = attr.inherit = 1;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	int fd CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	return fd >= 0;
}

/* "monotonic  SECONDS  NANOSECONDS", from Linux 5.6 on. */
int64_t monotonic_clock_offset(void)
{
	char offsets[128];
	read_small_file("/proc/self/timens_offsets", offsets, sizeof(offsets));
	char *rest = strchr(offsets, ' ');
	if (!rest)
		return 0;
	int64_t seconds = strtoll(rest, &rest, 10);
	return seconds * (int64_t)SECOND + strtoll(rest, NULL, 10);
}
