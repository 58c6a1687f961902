/* A perf.data as a source of records, in place of the ring buffers. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_SOURCE_H
#define OPLITE_DAEMON_IMPORT_PERF_SOURCE_H

#include "daemon/import/perf_file.h"
#include "daemon/import/perf_kernel.h"
#include "daemon/records/decode.h"
#include "daemon/records/run_description.h"

/* Kinds of record from here on are counted together. */
enum {
	PERF_RECORD_KINDS = 128
};

struct perf_source {
	struct perf_file file;
	struct perf_kernel kernel;
	struct decoder decoder;
	struct stack_arena arena;
	struct group_reads group_reads;
	size_t known_attrs;
	uint32_t events;
	int32_t last_found; /* the last pre-existing process whose program was noted */
	const char *trace;  /* the kind of processor trace that it has, if any */
	bool ended, keeps_data_maps;
	uint64_t written; /* the file's mtime, since 1970 */
	uint64_t samples, lost;
	uint64_t oldest, newest, newest_before;
	uint64_t skipped[PERF_RECORD_KINDS + 1];
};

/* Call perf_source_deinit also if this fails, once its records are gone. */
struct error *perf_source_open(struct perf_source *source, FILE *stream);
/* Reads up to the next PERF_RECORD_FINISHED_ROUND. The first batch goes on until it has a sample,
 * so the events and the kernel are then known. */
struct error *perf_source_read(struct perf_source *source, struct record_batch *records);
/* perf_rows.c. After the first read. The source must outlive the description. */
struct error *perf_source_describe(const struct perf_source *source,
				   struct run_description *description);
/* As in "3 SWITCH, 1 AUX". */
struct error *perf_source_list_skipped(const struct perf_source *source, struct text *list);
void perf_source_deinit(struct perf_source *source);

#endif
