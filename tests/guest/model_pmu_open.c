/*
 * usage: model_pmu_open EVENT...
 *
 * Opens the events as one group, and prints "ok" or the first error's name. perf cannot show this,
 * because it retries with other attributes. An event is a list such as
 * type=4,config=0x3c,precise=2.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned long long term(const char *event, const char *name, unsigned long long otherwise)
{
	const char *found = strstr(event, name);
	return found ? strtoull(found + strlen(name), NULL, 0) : otherwise;
}

int main(int argc, char **argv)
{
	long leader = -1;

	for (int i = 1; i < argc; i++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = term(argv[i], "type=", PERF_TYPE_HARDWARE),
			.config = term(argv[i], "config=", PERF_COUNT_HW_CPU_CYCLES),
			.sample_period = term(argv[i], "period=", 1000003),
			.precise_ip = term(argv[i], "precise=", 0),
			.exclude_kernel = term(argv[i], "exclude_kernel=", 0),
			.exclude_guest = term(argv[i], "exclude_guest=", 0),
			.disabled = leader < 0,
		};
		int cpu = (int)term(argv[i], "cpu=", -1ULL);
		long fd = syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, leader, 0);
		if (fd < 0) {
			/* glibc has two names for this number. */
			puts(errno == EOPNOTSUPP ? "EOPNOTSUPP" : strerrorname_np(errno));
			return 0;
		}
		if (leader < 0)
			leader = fd;
	}
	puts("ok");
	return 0;
}
