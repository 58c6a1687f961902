#include "daemon/perf/ring_losses.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "daemon/perf/rings.h"
#include "libpfm-glue/open/negotiate.h"

enum {
	MOST_CPUS = 8192, /* the largest NR_CPUS */
	NAME_SIZE = 16
};

struct affinity {
	cpu_set_t parts[MOST_CPUS / CPU_SETSIZE];
};

/* Only a CPU itself writes to its ring, so move to that CPU and force a COMM record. */
void ring_report_losses(int ring_fd, int cpu)
{
	struct perf_event_attr attr = idle_event_attr();
	attr.comm = 1;
	int fd CLEANUP(close) = perf_open(&attr, 0, cpu, -1, 0);
	struct affinity before, there = {0};
	CPU_SET_S((size_t)cpu, sizeof(there), there.parts);
	char name[NAME_SIZE];
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) || prctl(PR_GET_NAME, name) ||
	    sched_getaffinity(0, sizeof(before), before.parts) ||
	    sched_setaffinity(0, sizeof(there), there.parts))
		return;
	prctl(PR_SET_NAME, name);
	sched_setaffinity(0, sizeof(before), before.parts);
}
