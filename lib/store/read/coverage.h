/* Coverage: the samples' total weight as a share of the event's count, and how it is worded. */
#ifndef OPLITE_STORE_READ_COVERAGE_H
#define OPLITE_STORE_READ_COVERAGE_H

#include "lib/base/message.h"
#include "lib/store/model.h"

/* Of one event, over any number of runs. A zeroed one is unknown. */
struct coverage {
	struct event event; /* the last that was added */
	uint64_t counted, sampled, cpu_time, time_running, unseen_kernel_time;
	size_t runs, uncounted_runs; /* the sums leave out the latter, such as those of format 1 */
};

void coverage_add(struct coverage *coverage, const struct event *event);
/* Whether there is a count, and it spans every run, so that a figure needs no qualification. */
bool coverage_is_complete(const struct coverage *coverage);
/* From 0 to 100, of the runs that have a count. Only if something was counted. */
double coverage_percent(const struct coverage *coverage);
/* "97% of the 1.2 s of CPU time", and what is known of the rest. */
struct message coverage_describe(const struct coverage *coverage);
/* Empty unless so much is missing, and not by the user's choice, that shares may be wrong. */
struct message coverage_warning(const struct coverage *coverage);

#endif
