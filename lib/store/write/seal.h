/* Makes a file that nobody writes any more into one that needs no sidecar. */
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
/* Folds its log in, which a reader can prevent. */
struct error *store_seal(const char *path, const char *name, bool *is_sealed);
/* The way round such a reader. `copy_path` is an empty file. */
struct error *store_seal_copy(const char *path, const char *name, const char *copy_path);

#endif
