/* The tables, views, indexes and triggers that a user has added to a profile with SQL. */
#ifndef OPLITE_STORE_COMBINE_ADDITIONS_H
#define OPLITE_STORE_COMBINE_ADDITIONS_H

#include "lib/base/error.h"

/* Into the file that will replace `old_path`. Neither may be open. `name` is for messages. */
struct error *store_copy_additions(const char *old_path, const char *new_path, const char *name);

#endif
