/* operf --daemon: the parent waits until the recording has started, and reports a failure. */
#ifndef OPLITE_DAEMON_CONTROL_DETACH_H
#define OPLITE_DAEMON_CONTROL_DETACH_H

#include "lib/base/file.h"

#define PID_FILE_NAME "operf.pid"
#define LOG_FILE_NAME "operf.log"

struct detach {
	int to_caller; /* until the recording has started */
	int log;
};

/* It returns in both processes. *status is -1 in the daemon, and else what to exit with. */
struct error *detach_fork(struct detach *detach, int *status);
/* Writes the pid file and opens the log; again if their folder has been replaced. */
struct error *detach_create_files(struct detach *detach, int folder);
/* From here on, messages go to the log, each with its time. Call it while no thread prints. */
void detach_release_caller(struct detach *detach);
/* Keeps the log small, and one older one. */
void detach_trim_log(struct detach *detach, int folder);
/* The pid file, and the log that a failed start has left empty. */
void detach_remove_files(const struct detach *detach, int folder);

#endif
