/* On a hybrid CPU, a ratio holds only for the cores that counted both of its events. */
#ifndef OPLITE_REPORT_COMMON_RATIO_CORES_H
#define OPLITE_REPORT_COMMON_RATIO_CORES_H

#include "report/common/query.h"

/*
 * Narrows the query to those cores, if there are others, and says so. `formula` is the query's own
 * text of --ratio, or else the names of the events that metrics use.
 */
struct error *keep_to_common_cores(struct query *query, const struct profile *profile,
				   const char *formula);

#endif
