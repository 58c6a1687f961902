/*
 * Files in the user's cache folder, which hold what is slow to make again. What they hold ends up
 * in profiles, so a file is used only if it is the user's own, has the right identity and matches
 * its checksum. A cache that cannot be read or written is done without.
 */
#ifndef OPLITE_BASE_USER_CACHE_H
#define OPLITE_BASE_USER_CACHE_H

#include "lib/base/file.h"

/* A private mapping, to be read under a bus_guard. A zeroed one is empty. */
struct cached_file {
	char *bytes;
	size_t size;
};

/* $XDG_CACHE_HOME/oplite, as O_PATH; or -1 if it would not be this user's own. */
int user_cache_open_folder(void);
/* `identity` says what the content was made from, and in which format. */
bool user_cache_load(const char *path, const char *identity, struct cached_file *file);
void cached_file_close(struct cached_file *file);
void user_cache_save(const char *path, const char *identity, const void *bytes, size_t size);
/*
 * Whether the files whose names have this prefix leave room for `size` more bytes within `limit`.
 * To make room it deletes them, but none from the last day, so that they cannot evict each other
 * in every recording.
 */
bool user_cache_make_room(int folder, const char *prefix, uint64_t size, uint64_t limit);

#endif
