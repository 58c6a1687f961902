/* What NODE_OPTIONS must hold for Node.js to list its code, and yet to run as it would have. */
#ifndef OPLITE_DAEMON_RUNTIMES_NODE_SWITCH_H
#define OPLITE_DAEMON_RUNTIMES_NODE_SWITCH_H

#include "lib/base/text.h"

#define NODE_PRELOAD_FILE "oplite-node.cjs"

/*
 * Adds the variable's value to an empty text, which stays so if the variable is best left alone.
 * `folder` holds the preload, or is NULL. *perf_options is V8's options in the value, or NULL.
 */
struct error *node_switch_make(char *const *argv, const char *folder, struct text *value,
			       const char **perf_options);

#endif
