/* Gives optime's timings what an export needs to treat them as samples. */
#ifndef OPLITE_REPORT_LOAD_TIMED_STACKS_H
#define OPLITE_REPORT_LOAD_TIMED_STACKS_H

#include "lib/store/read/profile.h"
#include "report/load/spec.h"

#define SELF_TIME_EVENT "self-time"

/*
 * For each timing, a stack that ends in its function or system call, or 0 for a line's. It may add
 * rows to the profile.
 */
struct error *find_timed_stacks(struct profile *profile, id_list *stacks);
/* Whether some call has self time, and either there are no samples or the event is asked for. */
bool wants_self_time(const struct profile *profile, const struct profile_spec *spec);
/* It becomes the profile's last event. */
struct error *add_self_time_event(struct profile *profile, row_id *event);

/* Where its time is spent. A system call has no probe in the kernel's code, but runs there. */
static inline enum cpu_mode probe_mode(const struct probe *probe)
{
	return probe->in_kernel || probe->kind == PROBE_SYSCALL ? MODE_KERNEL : MODE_USER;
}

#endif
