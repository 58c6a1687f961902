/* Synthesizes records for what existed before the recording, for which the kernel sends none. */
#ifndef OPLITE_DAEMON_TARGET_SCAN_H
#define OPLITE_DAEMON_TARGET_SCAN_H

#include "daemon/records/record.h"

/* scan_process.c. A process's threads and mappings, dated as given. Nothing if it has gone. */
struct error *scan_process(int pid, uint64_t time, bool with_data, struct record_batch *records);

/* scan_bpf.c. The compiled BPF programs. Nothing without the privilege to list them. */
struct error *scan_bpf_programs(uint64_t time, struct record_batch *records);

#endif
