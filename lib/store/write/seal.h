/* Takes a finished file out of WAL mode, so that it needs no -wal or -shm file. */
#ifndef OPLITE_STORE_WRITE_SEAL_H
#define OPLITE_STORE_WRITE_SEAL_H

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

struct file_history {
	uint64_t started; /* its first run; 0 if it has none */
	bool is_period;   /* and nothing was appended */
};

struct error *store_read_history(const char *path, const char *name, struct file_history *history);
/* Checkpoints and removes the WAL. An open reader can prevent that. */
struct error *store_seal(const char *path, const char *name, bool *is_sealed);
/* For when a reader does: makes a sealed copy in `copy_path`, an empty file. */
struct error *store_seal_copy(const char *path, const char *name, const char *copy_path);

#endif
