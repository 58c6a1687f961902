/*
 * SQLite maps the WAL index (the -shm file), and trusts it. If another program truncates that file,
 * an access raises SIGBUS, or finds zeroes that hide committed pages. This VFS shim notices both,
 * and then fails all I/O on the database and its WAL, so that nothing wrong is read or written and
 * the next connection can rebuild the index from the WAL.
 * It does the same if the WAL itself is truncated. Private to lib/store.
 */
#ifndef OPLITE_STORE_SHM_GUARD_H
#define OPLITE_STORE_SHM_GUARD_H

#include <stdbool.h>

/* A VFS for one connection. */
struct shm_guard;

/* NULL if out of memory. */
struct shm_guard *shm_guard_create(void);
/* After closing the connection. */
void shm_guard_destroy(struct shm_guard *guard);
/* For sqlite3_open_v2. */
const char *shm_guard_vfs_name(const struct shm_guard *guard);
bool shm_guard_has_fired(const struct shm_guard *guard);

#endif
