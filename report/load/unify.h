/*
 * Each run has its own image and symbol rows. This points all frames at the best symbolized copy.
 */
#ifndef OPLITE_REPORT_LOAD_UNIFY_H
#define OPLITE_REPORT_LOAD_UNIFY_H

#include "lib/store/read/profile.h"

struct error *unify_images(struct profile *profile);

#endif
