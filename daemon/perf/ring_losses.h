/* For kernels before Linux 6.0, which tell of a ring's losses only with its next record. */
#ifndef OPLITE_DAEMON_PERF_RING_LOSSES_H
#define OPLITE_DAEMON_PERF_RING_LOSSES_H

/* Causes one more record, of no meaning, in a ring that has room. It may fail to, in silence. */
void ring_report_losses(int ring_fd, int cpu);

#endif
