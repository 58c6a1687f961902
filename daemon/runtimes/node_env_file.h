/* `node --env-file` takes NODE_OPTIONS from the file only if the environment has none. */
#ifndef OPLITE_DAEMON_RUNTIMES_NODE_ENV_FILE_H
#define OPLITE_DAEMON_RUNTIMES_NODE_ENV_FILE_H

#include "lib/base/text.h"

/* Sets `options` to the last NODE_OPTIONS in the files that node's arguments name, if any. */
struct error *node_env_file_options(char *const *argv, struct text *options);

#endif
