/* Threads that are blocked before the recording begins. They may never switch again. */
#ifndef OPLITE_DAEMON_SAMPLING_BLOCKED_THREADS_H
#define OPLITE_DAEMON_SAMPLING_BLOCKED_THREADS_H

#include "daemon/sampling/sampler.h"

/* Reads kallsyms, which takes long enough to fill the rings. Call it before any event is open. */
struct error *blocked_threads_prepare(struct sampler *sampler);
/*
 * For each blocked thread that a scan of /proc has put in the batch, adds the records that its
 * switch off the CPU would have made, with the stack that /proc shows.
 */
struct error *blocked_threads_add(struct event_source *source, struct record_batch *records);

#endif
