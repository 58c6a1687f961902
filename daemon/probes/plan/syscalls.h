/* System calls by number, as the headers that we were built with name them. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_SYSCALLS_H
#define OPLITE_DAEMON_PROBES_PLAN_SYSCALLS_H

#include "daemon/probes/plan/plan.h"

/* The number may have SYSCALL_OF_32_BITS. NULL for one that is newer than the headers. */
const char *syscall_name(uint32_t number);
/* False for exit and exit_group, which strace -c omits too, and for those that uprobes make. */
bool syscall_is_listed(uint32_t number);

/* syscall_signatures.c. From each one's tracepoint, where the kernel has those. */
struct error *syscalls_read_signatures(struct plan *plan);

#endif
