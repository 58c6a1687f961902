/*
 * A seal is a keyed hash of a path that a recorder found in trusted debug data. The key is one
 * user's secret, so a seal vouches for the path to that user alone, and no one else can forge it.
 */
#ifndef OPLITE_SYMBOLS_FIND_SOURCE_SEAL_H
#define OPLITE_SYMBOLS_FIND_SOURCE_SEAL_H

#include <stdbool.h>

#include "lib/base/md5.h"

/* For sudo's caller, or else for this user, whose key is made if need be. Empty with no key. */
struct md5 source_seal(const char *path);
/* Whether the seal, which may be NULL, was made for this user or for sudo's caller. */
bool source_seal_is_ours(const char *path, const char *seal);

#endif
