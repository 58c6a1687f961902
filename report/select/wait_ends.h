/*
 * The recorder stores a wait's part at the end of each second, before it knows who will wake the
 * thread. This finds the labels that such a part would have had, from the part that ends its wait.
 */
#ifndef OPLITE_REPORT_SELECT_WAIT_ENDS_H
#define OPLITE_REPORT_SELECT_WAIT_ENDS_H

#include "lib/base/clock.h"
#include "lib/store/read/profile.h"

/* A zeroed one is empty. */
struct wait_ends {
	const struct profile *profile;
	struct table seconds; /* of each thread: the blocked parts that touch its two ends */
	id_list recordings;
};

/* Reads from this slice to the end. It stays empty if the profile has no wakers. */
struct error *wait_ends_find(struct wait_ends *ends, const struct profile *profile,
			     uint64_t first_slice);
void wait_ends_deinit(struct wait_ends *ends);
/* For one sample of a row: its labels, with the waker if that came in a later second. */
row_id wait_ends_labels(const struct wait_ends *ends, const struct sample *row,
			struct sample_time time);

/* How far a stored wait's end can be from the truth: its length is kept to three digits. */
static inline uint64_t wait_end_tolerance(const struct run *run, uint64_t length)
{
	return run->resolution + length / 50;
}

#endif
