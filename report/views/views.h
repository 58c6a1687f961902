/*
 * report/views holds opreport's views of one profile, each in its own file. A view reads a struct
 * report and writes to its stream. To add one, declare it here, and list it in enum view and in
 * report/opreport.c.
 */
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
struct error *view_sharing(struct report *report);
struct error *view_waits(struct report *report);
/* The first rows of that view, above a flat view of an off-CPU profile. */
struct error *print_leading_waits(const struct report *summary, const struct selection *waits);
struct error *view_branches(struct report *report);
struct error *view_timeline(struct report *report);
struct error *view_info(struct report *report);
/* What its selection must keep apart. */
unsigned info_keys(const struct profile *profile);

#endif
