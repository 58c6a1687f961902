/* Symbolizes again, with files given at report time. Only the profile in memory changes. */
#ifndef OPLITE_REPORT_LOAD_IMPROVE_H
#define OPLITE_REPORT_LOAD_IMPROVE_H

#include "lib/store/read/profile.h"
#include "lib/symbols/find/finder.h"

/*
 * Unless the finder has been told where to look or has a server, no file is opened but for the
 * lines that the recorder did not get to store. So a report does not depend on the machine that
 * makes it.
 */
struct error *improve_names(struct profile *profile, struct finder *finder, bool needs_lines);
/* Whether it would open files even with no server and no need for lines. */
bool may_improve_names(const struct finder *finder);

#endif
