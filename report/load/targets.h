/* What a run recorded, named without the arguments of its command, which may hold secrets. */
#ifndef OPLITE_REPORT_LOAD_TARGETS_H
#define OPLITE_REPORT_LOAD_TARGETS_H

#include "lib/base/text.h"
#include "lib/store/read/profile.h"

/* Adds the run's target, such as "./server" or "the whole system while running sleep". */
void add_bare_target(const struct profile *profile, const struct run *run, struct text *text);
/* Replaces every run's target by its bare one, and its command line by the recorder's name. */
struct error *hide_arguments(struct profile *profile);
/* Adds the first few different targets of the runs, as they are stored. */
void add_profile_title(const struct profile *profile, struct text *title);

#endif
