/*
 * daemon/ftrace/ drives the kernel's function tracers. It writes only to a tracefs instance of its
 * own, but for the stack tracer, which is global and so is used only while nobody else uses it.
 *
 * An instance's owner holds a flock on its folder. A sweeper removes the instance when the owner
 * ends; if both are killed, the next owner does.
 */
#ifndef OPLITE_DAEMON_FTRACE_INSTANCE_H
#define OPLITE_DAEMON_FTRACE_INSTANCE_H

#include "daemon/ftrace/sweeper.h"
#include "daemon/target/target.h"

/* A zeroed one can be closed. */
struct ftrace_instance {
	bool is_open;
	int tracefs, instances, folder;
	struct short_text name;
	struct sweeper sweeper;
};

/* Why this kernel or target rules out the tracer, such as "function". It changes nothing. */
struct error *ftrace_check(const char *tracer, const struct target_options *target);

/*
 * Makes one that is switched off, stamps events with CLOCK_MONOTONIC and has this much buffer for
 * each CPU. Call it before there are threads, and call ftrace_instance_close even if it fails.
 */
struct error *ftrace_instance_open(struct ftrace_instance *instance, size_t buffer_bytes);
/* After its buffers have been closed. */
void ftrace_instance_close(struct ftrace_instance *instance);

/* Replaces what a file of the instance holds, such as "current_tracer" or "tracing_on". */
struct error *ftrace_set(const struct ftrace_instance *instance, const char *file,
			 const char *value);
struct path ftrace_path(const struct ftrace_instance *instance, const char *file);

/* `module` is NULL for the core kernel. */
typedef bool ftrace_chooser(void *context, const char *name, const char *module);
/*
 * Offers each function that ftrace can trace, and limits the instance to the chosen ones. If
 * `count` comes out 0, set no tracer: an empty filter means every function.
 */
struct error *ftrace_filter(const struct ftrace_instance *instance, ftrace_chooser *choose,
			    void *context, size_t *count);
/*
 * Limits it to the target's threads and all that they start, or for whole CPUs to every task but
 * this process. A command is traced from now on, and so before its exec.
 */
struct error *ftrace_follow(const struct ftrace_instance *instance, const struct target *target);

#endif
