/*
 * In a {...}:S group only the leader samples, and each sample reads every member's counter. A
 * member's weight is its counter's delta; the period field is only the leader's nominal period.
 */
#ifndef OPLITE_DAEMON_IMPORT_PERF_GROUP_H
#define OPLITE_DAEMON_IMPORT_PERF_GROUP_H

#include "daemon/import/perf_source.h"

/*
 * Replaces the batch's last record, which was decoded from `sample`, by one for each counter that
 * has advanced. A sample with no counter values stays.
 */
struct error *perf_group_split(struct perf_source *source, const struct perf_record *sample,
			       struct record_batch *records);

#endif
