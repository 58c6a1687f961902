/* perf_event_open has few error numbers and many reasons to fail. This tells them apart. */
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <sys/resource.h>

#include "lib/base/file.h"
#include "lib/base/machine.h"
#include "libpfm-glue/open/negotiate.h"

/* Of Linux 5.8. */
#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif

static struct error *paranoid_too_high(const char *what, long long level, int needed)
{
	/* The levels above 2 are Debian's and Ubuntu's own, and yield only to CAP_SYS_ADMIN. */
	bool perfmon_helps = level <= 2 && kernel_setting("cap_last_cap", 0) >= CAP_PERFMON;
	return error_new(
		"%s needs more privilege while kernel.perf_event_paranoid is %lld: use sudo%s, "
		"or run 'sudo sysctl kernel.perf_event_paranoid=%d'",
		what, level, perfmon_helps ? " or CAP_PERFMON" : "", needed);
}

static struct error *blocked_by_seccomp(void)
{
	return error_new(
		"perf_event_open is refused, most likely by the seccomp filter on this "
		"process; allow that call (with Docker, --cap-add PERFMON) or run outside it");
}

static bool any_event_opens(void)
{
	struct perf_event_attr attr = dummy_event_attr();
	attr.disabled = 1;
	int fd CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	return fd >= 0;
}

static struct error *explain_refusal(int errnum, const struct open_attempt *attempt)
{
	bool nothing_opens = !any_event_opens();
	/* The kernel's own checks give EACCES; filters usually give EPERM. */
	if (nothing_opens && errnum == EPERM && under_seccomp_filter())
		return blocked_by_seccomp();
	long long level = kernel_setting("perf_event_paranoid", 2);
	bool wants_kernel = attempt->event && attempt->event->kernel;
	if (!have_capability(CAP_PERFMON) && !have_capability(CAP_SYS_ADMIN)) {
		if (attempt->whole_cpus && level > 0)
			return paranoid_too_high("watching whole CPUs", level, 0);
		if (wants_kernel && level > 1)
			return paranoid_too_high(
				message_format("%s, in kernel mode,", attempt->event->text).text,
				level, 1);
		if (nothing_opens && level > 2)
			return paranoid_too_high("any profiling", level, 2);
	} else if (nothing_opens && level > 2 && !have_capability(CAP_SYS_ADMIN)) {
		return error_new("this kernel does not accept CAP_PERFMON while "
				 "kernel.perf_event_paranoid is %lld: use sudo, or run "
				 "'sudo sysctl kernel.perf_event_paranoid=2'",
				 level);
	}
	if (attempt->other_process && !nothing_opens)
		return error_new("process %d belongs to another user or is protected from tracing; "
				 "use sudo",
				 attempt->other_process);
	if (nothing_opens && under_seccomp_filter())
		return blocked_by_seccomp();
	return error_os(errnum, "a security module (SELinux, AppArmor or lockdown) or a missing "
				"CAP_SYS_ADMIN seems to forbid this; see the kernel's log");
}

static struct error *explain_breakpoint(const struct event_spec *event)
{
	if (event->code.breakpoint_type == HW_BREAKPOINT_R)
		return error_new("%s: this CPU cannot watch reads alone; write :rw", event->text);
	if (event->code.breakpoint_type == HW_BREAKPOINT_X)
		return error_new("%s: this CPU takes no such breakpoint; leave out the length, and "
				 "allow kernel mode for an address in the kernel",
				 event->text);
	return error_new(
		"%s: this CPU takes no such breakpoint; the length must be 1, 2, 4 or 8, the "
		"address a multiple of the length, and one in the kernel needs kernel mode",
		event->text);
}

/* perf_try_init_event refuses the modes, and the driver a period or an unknown code. */
static struct error *explain_device(int errnum, const struct event_spec *event)
{
	if (!event->kernel || !event->user || event->exclude_guest || event->exclude_host)
		return error_new("%s: its PMU cannot tell modes apart; leave out the modifiers",
				 event->text);
	struct perf_event_attr attr = event_attr(event);
	attr.freq = attr.sample_period = 0;
	attr.disabled = 1;
	int fd CLEANUP(close) = perf_open(&attr, 0, -1, -1, 0);
	if (fd >= 0 && (event->period || event->frequency))
		return error_new("%s can be counted but not sampled; use " OCOUNT, event->text);
	return error_os(errnum, "its PMU refuses %s (" OPHELP " lists what opens)", event->text);
}

static struct error *explain_unsupported(int errnum, const struct open_attempt *attempt)
{
	const struct event_spec *event = attempt->event;
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	TRY(pmu_list_read(PMU_FOLDER, &pmus));
	if (event->code.type == PERF_TYPE_BREAKPOINT && errnum != ENOENT)
		return explain_breakpoint(event);
	if (event_is_of_core(&pmus, event) && !pmus.core_count)
		return error_new(
			"%s needs hardware counters, and this machine has none (a virtual "
			"machine needs its PMU turned on); cpu-clock and the other software "
			"events work",
			event->text);
	bool is_of_device = event_is_hardware(event) && !event_is_of_core(&pmus, event);
	if (attempt->in_group && errnum == EINVAL && !is_of_device)
		return error_new(
			"%s does not fit in its group: the CPU has too few counters for them "
			"all at once; split the group, or leave out the braces",
			event->text);
	if (attempt->in_group && errnum == EINVAL)
		return error_new("%s cannot be in that group; leave out the braces", event->text);
	bool is_package_wide = pmu_is_package_wide(&pmus, event->code.type);
	if ((errnum == EOPNOTSUPP || is_package_wide) && (event->period || event->frequency))
		return error_new("%s can be counted but not sampled here; try " OCOUNT,
				 event->text);
	if (is_of_device)
		return explain_device(errnum, event);
	return error_os(errnum,
			"this CPU or kernel does not support %s (" OPHELP " lists what opens)",
			event->text);
}

static struct error *explain_descriptors(const struct open_attempt *attempt)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	size_t needed = attempt->descriptors_needed;
	if (needed <= limit.rlim_cur)
		needed = 2 * limit.rlim_cur + 64;
	return error_new("about %zu file descriptors are needed (threads x CPUs x events), but the "
			 "limit is %llu; raise it with 'ulimit -n %zu', which may take root",
			 needed, (unsigned long long)limit.rlim_cur, needed);
}

struct error *explain_open_failure(int errnum, const struct open_attempt *attempt)
{
	const char *name = attempt->event ? attempt->event->text : "events";
	switch (errnum) {
	case EACCES:
	case EPERM:
		return explain_refusal(errnum, attempt);
	case ENOSYS:
		if (under_seccomp_filter())
			return blocked_by_seccomp();
		return error_new("this kernel has no perf events; it needs CONFIG_PERF_EVENTS");
	case EMFILE:
		return explain_descriptors(attempt);
	case ESRCH:
		return error_new("process %d has exited", attempt->other_process);
	case ENOSPC:
		return error_new("no debug register is left for %s; a CPU has about four, and "
				 "debuggers use them too",
				 name);
	case EBUSY:
		return error_new(
			"another program holds the PMU for itself, so %s cannot be opened; "
			"stop it or use cpu-clock",
			name);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
	case EINVAL:
		if (attempt->event)
			return explain_unsupported(errnum, attempt);
		break;
	default:
		break;
	}
	return error_os(errnum, "cannot open %s", name);
}

/* validate_group tries a group on an empty PMU, so one that opens may still never fit. */
struct message explain_unscheduled(const struct event_list *list, const struct event_spec *event,
				   uint64_t waited)
{
	size_t members = 0, rivals = 0;
	vector_for_each(other, &list->events) {
		bool is_member = other == event || (event->group && other->group == event->group);
		*(is_member ? &members : &rivals) += event_is_hardware(other);
	}
	if (rivals && waited < UNSCHEDULED_AFTER)
		return message_format(
			"the target ended before its turn came; ask for fewer events at "
			"once, or run for longer");
	bool has_watchdog = kernel_setting("nmi_watchdog", 0) > 0;
	const char *watchdog = "'sudo sysctl kernel.nmi_watchdog=0'";
	const char *others = "such as a system-wide " OPERF " or perf";
	if (members > 1 && has_watchdog)
		return message_format(
			"its group needs %zu counters at once, and the NMI watchdog holds "
			"one; split the group, run %s, or stop any other user of the counters, %s",
			members, watchdog, others);
	if (members > 1)
		return message_format(
			"its group needs %zu counters at once, and another user of the "
			"counters, %s, holds some; split the group, or stop that",
			members, others);
	if (event->precision)
		return message_format("another user of the counters, %s, holds the one that its "
				      "precision needs; write :precise=0, or stop that",
				      others);
	return message_format("another user of the counters, %s, holds all that it can use; stop "
			      "that%s%s",
			      others, has_watchdog ? ", or free the NMI watchdog's with " : "",
			      has_watchdog ? watchdog : "");
}
