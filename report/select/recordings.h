/* A recording is one run, or the runs into which --rotate divided it. */
#ifndef OPLITE_REPORT_SELECT_RECORDINGS_H
#define OPLITE_REPORT_SELECT_RECORDINGS_H

#include "lib/store/read/profile.h"

/* Whether `next` began at the rotation point that ended `run`. Both must have times. */
bool run_is_continued_by(const struct profile *profile, const struct run *run,
			 const struct run *next);
/* Fills an empty list with, for each run, the first run of its recording. */
struct error *recordings_find(const struct profile *profile, id_list *recordings);

#endif
