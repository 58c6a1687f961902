/* opimport's merging of oplite's own databases. */
#ifndef OPLITE_DAEMON_IMPORT_MERGE_IMPORT_H
#define OPLITE_DAEMON_IMPORT_MERGE_IMPORT_H

#include "daemon/files/output.h"

/* Whether it is one of our databases, or a folder that has some. */
bool is_mergeable(const char *path);
/* `paths` ends with NULL. */
struct error *merge_import(const struct output_options *where, char *const *paths, bool quiet);

#endif
