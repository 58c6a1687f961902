/* --info as CSV or JSON, and the facts that its text has too. */
#ifndef OPLITE_REPORT_VIEWS_INFO_ROWS_H
#define OPLITE_REPORT_VIEWS_INFO_ROWS_H

#include "report/common/quality_warnings.h"
#include "report/common/report.h"

/* In UTC. */
struct short_text format_start(const struct run *run);
size_t count_cpus(const struct profile *profile, const struct run *run);
bool lacks_only_debug_data(const struct image *image);
/* Of the stacks. There must be samples. */
double complete_percent(const struct quality *quality);

void write_info_rows(const struct report *report, const struct quality *quality);

#endif
