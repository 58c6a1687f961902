/* A Python program can ask for a perf map in its code, which no option or variable shows. */
#ifndef OPLITE_DAEMON_RUNTIMES_PYTHON_SOURCES_H
#define OPLITE_DAEMON_RUNTIMES_PYTHON_SOURCES_H

#include <stdbool.h>

#define PYTHON_MAP_FUNCTION "activate_stack_trampoline"

/* Whether a source file that the map lists mentions that function. True if that is too much to
 * read. */
bool python_sources_ask_for_map(int map);

#endif
