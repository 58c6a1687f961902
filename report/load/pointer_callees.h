/* optime --callees stores all calls through pointers under one probe, with each one's target frame.
 */
#ifndef OPLITE_REPORT_LOAD_POINTER_CALLEES_H
#define OPLITE_REPORT_LOAD_POINTER_CALLEES_H

#include "lib/store/read/profile.h"

/* Gives each target that has a name a probe of its own, and moves its timings there. */
struct error *name_pointer_callees(struct profile *profile);

#endif
