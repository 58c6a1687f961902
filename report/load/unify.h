/* Each run has its own rows for an image and its symbols. This makes frames share the best one. */
#ifndef OPLITE_REPORT_LOAD_UNIFY_H
#define OPLITE_REPORT_LOAD_UNIFY_H

#include "lib/store/read/profile.h"

struct error *unify_images(struct profile *profile);

#endif
