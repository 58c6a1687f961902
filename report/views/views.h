/* opreport's views of one profile. Each is in a file of its own. */
#ifndef OPLITE_REPORT_VIEWS_H
#define OPLITE_REPORT_VIEWS_H

#include "report/common/report.h"

struct error *view_summary(struct report *report);
struct error *view_symbols(struct report *report);
struct error *view_callgraph(struct report *report);
struct error *view_inclusive(struct report *report);
struct error *view_tree(struct report *report);
struct error *view_modules(struct report *report);
struct error *view_by(struct report *report);
struct error *view_info(struct report *report);
/* What its selection must keep apart. */
unsigned info_keys(const struct profile *profile);

#endif
