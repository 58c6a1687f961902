/* The recorder cuts a wait at each second, and a selection at each step. This finds those cuts. */
#ifndef OPLITE_REPORT_SELECT_WAIT_CUTS_H
#define OPLITE_REPORT_SELECT_WAIT_CUTS_H

#include "report/select/selection.h"

/* Of one thread: its latest part that reached a cut. A zeroed one has none. */
struct wait_cut {
	const struct moment_sample *part;
	uint64_t time;
	uint32_t site;
};

/* The order in which wait_cut_pass takes parts. */
int wait_parts_compare(const struct moment_sample *a, const struct moment_sample *b);
/*
 * Whether the thread's next part goes on with the wait that was cut. `site` is any number for its
 * wait site. Afterwards, `cut->part` is this part if it reaches a cut itself.
 */
bool wait_cut_pass(struct wait_cut *cut, const struct selection *selection,
		   const struct moment_sample *part, uint32_t site);

#endif
