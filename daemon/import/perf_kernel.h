/* The recorded kernel and its modules, from the MMAP records that perf synthesizes for them. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_KERNEL_H
#define OPLITE_DAEMON_IMPORT_PERF_KERNEL_H

#include "daemon/import/perf_header.h"
#include "daemon/records/record.h"

struct perf_kernel {
	uint64_t text_start, text_end; /* from _stext; both 0 if that is not known */
	struct build_id build_id;      /* if its mapping had one */
};

/* A module's mapping becomes a record in the batch. */
struct error *perf_kernel_add_map(struct perf_kernel *kernel, const struct perf_header *header,
				  const struct record *record, struct record_batch *records);

#endif
