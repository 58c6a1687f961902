/* Where a program waited: the call by which it entered a wait, and its own function that made it.
 */
#ifndef OPLITE_REPORT_AGGREGATE_WAIT_SITE_H
#define OPLITE_REPORT_AGGREGATE_WAIT_SITE_H

#include "lib/store/read/profile.h"

/* Two frames. Either is 0 if the stack lacks it. */
struct wait_site {
	row_id function, caller;
	bool is_in_kernel; /* the function is: no library call lies between it and its caller */
};

struct wait_site wait_site_find(const struct profile *profile, row_id app, row_id stack);

#endif
