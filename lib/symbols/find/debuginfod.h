/* Downloads by build id from the servers of $DEBUGINFOD_URLS, all within one time limit. */
#ifndef OPLITE_SYMBOLS_FIND_DEBUGINFOD_H
#define OPLITE_SYMBOLS_FIND_DEBUGINFOD_H

#include <stdint.h>

#include "lib/base/message.h"

struct debuginfod;

enum debuginfod_part {
	DEBUGINFOD_DEBUG_FILE,
	DEBUGINFOD_EXECUTABLE
};

/* Leaves *servers NULL if none are named or the limit, in nanoseconds, is 0. */
struct error *debuginfod_open(uint64_t limit, const struct message_sink *sink,
			      struct debuginfod **servers);
/* Whether debuginfod_open would give servers. */
bool debuginfod_is_wanted(uint64_t limit);
void debuginfod_close(struct debuginfod *servers);
/* The path of the file in the cache, to be freed and not yet checked; or NULL. */
char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_part part, const char *build_id,
		       const char *name);

#endif
