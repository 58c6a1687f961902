/*
 * Finds anonymous memory that mremap has put where a file used to be mapped. The kernel announces
 * neither that nor the munmap, so only /proc/PID/maps shows it, and only while the process lives.
 */
#ifndef OPLITE_DAEMON_MAPS_DATA_REMAPS_H
#define OPLITE_DAEMON_MAPS_DATA_REMAPS_H

#include "daemon/maps/data_space.h"

struct data_remaps {
	struct table snapshots; /* by pid, of times that the pipeline has yet to reach */
	uint64_t cpu_time, first_read;
};

void data_remaps_init(struct data_remaps *remaps);
void data_remaps_deinit(struct data_remaps *remaps);
/* Before each record: corrects its process's mappings by a snapshot that is now in the past. */
struct error *data_remaps_settle(struct data_remaps *remaps, struct data_spaces *spaces,
				 const struct record *record);
/*
 * For a sample in a file's mapping: whether unannounced anonymous memory is there by now, so that
 * the sample may be of either. `ahead` has the records that were read and are not yet applied.
 */
struct error *data_remaps_check(struct data_remaps *remaps, const struct record *sample,
				const struct record_batch *ahead, bool *is_in_doubt);
/* Forgets the processes that `processes` has forgotten. */
void data_remaps_prune(struct data_remaps *remaps, const struct processes *processes);

#endif
