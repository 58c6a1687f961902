/*
 * Before Linux 6.0 (PERF_FORMAT_LOST), a ring's losses show only in a LOST record, which
 * __perf_output_begin writes ahead of the next record.
 */
#ifndef OPLITE_DAEMON_PERF_RING_LOSSES_H
#define OPLITE_DAEMON_PERF_RING_LOSSES_H

/* Forces a dummy record, and so any pending LOST, into a ring with room. It may fail silently. */
void ring_report_losses(int ring_fd, int cpu);

#endif
