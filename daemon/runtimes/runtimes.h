/*
 * daemon/runtimes/ is `operf --jit`. It has Python, Node.js, the JVM and .NET list their code, by
 * the command's environment or by attaching to a JVM, and deletes the files that they write for
 * that. Reading those files is the job of daemon/maps/.
 */
#ifndef OPLITE_DAEMON_RUNTIMES_RUNTIMES_H
#define OPLITE_DAEMON_RUNTIMES_RUNTIMES_H

#include "daemon/runtimes/jvm_attach.h"
#include "daemon/runtimes/leftovers.h"
#include "daemon/runtimes/switches.h"
#include "daemon/target/target.h"

/* A zeroed one does nothing. */
struct runtimes {
	struct switches switches;
	struct leftovers *leftovers; /* NULL unless there is a command */
	VECTOR(struct attached_jvm) attached;
};

/* Before target_prepare. Sets how the command, if there is one, is to be run. */
struct error *runtimes_prepare(struct runtimes *runtimes, struct target_options *options);
/* After it, and before there are other threads or any events. */
struct error *runtimes_start(struct runtimes *runtimes, const struct target *target);
/* Once the pipeline and the command have ended. */
void runtimes_deinit(struct runtimes *runtimes);

#endif
