/* The records inside those of `perf record -z`: one zstd stream, cut at any byte. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_UNPACK_H
#define OPLITE_DAEMON_IMPORT_PERF_UNPACK_H

#include "lib/base/cursor.h"
#include "lib/base/error.h"

struct perf_unpacker;

/* Creates the unpacker if need be. The bytes must last until it has no more records to give. */
struct error *perf_unpacker_feed(struct perf_unpacker **unpacker, struct cursor packed);
/* The record is empty if more must be fed, and `failed` if the stream is damaged. */
struct cursor perf_unpacker_next(struct perf_unpacker *unpacker);
bool perf_unpacker_is_within_record(const struct perf_unpacker *unpacker);
void perf_unpacker_destroy(struct perf_unpacker *unpacker);

#endif
