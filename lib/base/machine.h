/* Facts about the machine and the user that the kernel publishes in /proc and /sys. */
#ifndef OPLITE_BASE_MACHINE_H
#define OPLITE_BASE_MACHINE_H

#include "lib/base/vector.h"

struct cpu_info {
	char model[96];
	char vendor[32];               /* "GenuineIntel", "AuthenticAMD", or "" */
	unsigned family, model_number; /* of x86 */
	double mhz;                    /* 0 if the machine does not say */
};

void cpu_info_read(struct cpu_info *info);
/* A list of CPUs from sysfs: "online" or "present". */
struct error *cpu_list_read(const char *which, int_list *cpus);

/* A /proc/sys/kernel setting. */
long long kernel_setting(const char *name, long long fallback);
/* Only capabilities in the initial user namespace count, as for perf_event_open. */
bool have_capability(int capability);
bool under_seccomp_filter(void);
bool in_initial_pid_namespace(void);

/* Where a file system is mounted, if need be with the given option. Gives false if nowhere. */
bool find_mount(const char *type, const char *option, char *path, size_t size);

#endif
