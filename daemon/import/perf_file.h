/* A perf.data, in its file or its pipe form, as a header and a series of records. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_FILE_H
#define OPLITE_DAEMON_IMPORT_PERF_FILE_H

#include "daemon/import/perf_header.h"
#include "daemon/import/perf_unpack.h"

/* The kinds of record that perf adds to the kernel's. */
enum perf_tool_record {
	TOOL_ATTR = 64,
	TOOL_EVENT_TYPE = 65,
	TOOL_TRACING_DATA = 66,
	TOOL_BUILD_ID = 67,
	TOOL_FINISHED_ROUND = 68,
	TOOL_ID_INDEX = 69,
	TOOL_AUXTRACE = 71,
	TOOL_THREAD_MAP = 73,
	TOOL_CPU_MAP = 74,
	TOOL_EVENT_UPDATE = 78,
	TOOL_TIME_CONV = 79,
	TOOL_FEATURE = 80,
	TOOL_COMPRESSED = 81,
	TOOL_FINISHED_INIT = 82,
	TOOL_COMPRESSED2 = 83,
};

struct perf_file {
	struct perf_header header;
	FILE *stream, *copy;
	uint64_t size; /* 0 for a pipe */
	uint64_t position, data_end;
	const char *damage; /* why it ended early, if it did */
	struct perf_unpacker *unpacker;
	bool is_unpacking;
	/* Of the records up to the first sample, whose times, ids and addresses no other run has.
	 */
	uint64_t digest;
	bool has_sample;
	unsigned char *buffer;
};

/* It lasts until the next is read. */
struct perf_record {
	struct perf_event_header header; /* its size is 0 at the end */
	struct cursor whole, body;
};

/* The stream stays the caller's. Call perf_file_deinit also if this fails. */
struct error *perf_file_open(struct perf_file *file, FILE *stream);
/* Records that only carry others, or a part of the header, are not given out. */
struct error *perf_file_next(struct perf_file *file, struct perf_record *record);
void perf_file_deinit(struct perf_file *file);

#endif
