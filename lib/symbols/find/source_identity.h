/* What can be said of a file that debug data or a profile calls a source. */
#ifndef OPLITE_SYMBOLS_FIND_SOURCE_IDENTITY_H
#define OPLITE_SYMBOLS_FIND_SOURCE_IDENTITY_H

#include "lib/base/md5.h"
#include "lib/symbols/find/binary.h"

/* Whether an open file, after all links, is named as the sources of compiled languages are. */
bool source_has_usual_name(int fd);
/*
 * mv, cp -p and tar put a file in place with an old time, but with a new ctime. That tells
 * something only beside a binary that has not been copied in such a way itself.
 */
bool source_came_after_build(const struct binary *binary, const struct stat *source);
/* Whether no other user could have written the paths in its debug data. */
bool source_paths_are_trusted(const struct binary *binary);
/* For a recorder: the file's sum, unless it has been written to since the binary was. */
struct md5 source_md5_if_built(const struct binary *binary, const char *path);

#endif
