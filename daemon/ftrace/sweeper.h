/* What is set in tracefs outlives its maker, so a helper process undoes it, even after SIGKILL. */
#ifndef OPLITE_DAEMON_FTRACE_SWEEPER_H
#define OPLITE_DAEMON_FTRACE_SWEEPER_H

#include <stdbool.h>
#include <sys/types.h>

#include "lib/base/error.h"

/* Gives false to be called again shortly. */
typedef bool sweep_function(const void *context);

/* A zeroed one has not been started. */
struct sweeper {
	pid_t pid;
	int pipe;
	sweep_function *sweep;
	const void *context;
};

/*
 * Call it before there are threads, as it forks. The helper keeps only the given descriptors, sees
 * the context as it is now, and sweeps when this process ends or calls sweeper_finish. `job`, such
 * as "resets ftrace", is for the error.
 */
struct error *sweeper_start(struct sweeper *sweeper, sweep_function *sweep, const void *context,
			    const int *kept, size_t kept_count, const char *job);
/* Waits for the sweep, and does it here if the helper has been killed. */
void sweeper_finish(struct sweeper *sweeper);

#endif
