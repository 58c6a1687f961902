/* Where a program waited: the call by which it entered a wait, and its own function that made it.
 */
#ifndef OPLITE_REPORT_AGGREGATE_WAIT_SITE_H
#define OPLITE_REPORT_AGGREGATE_WAIT_SITE_H

#include "report/select/selection.h"

/* Two frames. Either is 0 if the stack lacks it. */
struct wait_site {
	row_id function, caller;
	const char *cause; /* in place of the function, such as "[preempted]", if no call waited */
};

/* The key is that of a group of waits, with whole stacks and labels. */
struct wait_site wait_site_find(const struct selection *selection,
				const struct sample_group_key *key);

#endif
