/* Converts one of OProfile's sessions to a profile. */
#ifndef OPLITE_DAEMON_IMPORT_OPROFILE_IMPORT_H
#define OPLITE_DAEMON_IMPORT_OPROFILE_IMPORT_H

#include "daemon/import/perf_import.h"

bool oprofile_is_archive(const char *folder);
/* Whether it is an archive, a session folder, the `samples` of one, or one session in that. */
bool oprofile_has_samples(const char *folder);
/* `session` may be NULL. For an archive, the finder must already search it. */
struct error *oprofile_import(struct import_options *options, const char *folder,
			      const char *session);

#endif
