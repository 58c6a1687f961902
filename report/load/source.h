/*
 * report/load turns a profile specification into a profile in memory: it finds and opens the
 * databases or OProfile sessions, then unifies and symbolizes their images. It may read databases,
 * binaries and debug files, and changes none of them.
 */
#ifndef OPLITE_REPORT_LOAD_SOURCE_H
#define OPLITE_REPORT_LOAD_SOURCE_H

#include "lib/store/read/profile.h"
#include "lib/symbols/find/finder.h"
#include "report/load/window.h"

/*
 * `session_dir` may be NULL. The finder names OProfile's samples. Files that lie outside the window
 * are left out. Start from a zeroed profile.
 */
struct error *source_open(const struct profile_spec *spec, const char *session_dir,
			  const struct window *window, struct finder *finder,
			  struct profile *profile);

/* The local session folder, or the system's, which it then mentions. */
const char *default_session_folder(const struct message_sink *sink);

#endif
