/* What a perf.data says about itself, whether in its header or, through a pipe, in records. */
#ifndef OPLITE_DAEMON_IMPORT_PERF_HEADER_H
#define OPLITE_DAEMON_IMPORT_PERF_HEADER_H

#include <linux/perf_event.h>

#include "lib/base/build_id.h"
#include "lib/base/cursor.h"
#include "lib/base/pool.h"
#include "lib/base/text.h"
#include "libpfm-glue/branch_kinds.h"

#define PERF_KERNEL_NAME "[kernel.kallsyms]"
#define PERF_MAX_PERIOD (UINT64_C(1) << 48)
#define PERF_JOIN_REMEDY "make one file of them with 'perf inject -i FOLDER -o FILE'"

struct perf_attr {
	struct perf_event_attr attr;
	VECTOR(uint64_t) ids;
	const char *name; /* NULL if the file does not say */
	/* Set once it is taken up: the index of its samples' event, and whether that is its own. */
	uint32_t event;
	bool has_row;
};

enum {
	PERF_MAX_CORE_KINDS = 8
};

/* Of a hybrid CPU. */
struct perf_core_kind {
	const char *name; /* of its PMU */
	int_list cpus;
};

/* What the file does not say is NULL or 0. */
struct perf_header {
	struct pool strings;
	VECTOR(struct perf_attr) attrs;
	VECTOR(struct perf_core_kind) core_kinds;
	struct table build_ids;
	const char *host, *release, *architecture, *cpu_model;
	struct text command_line, target;
	struct text tracing_data; /* see perf_tracing.h */
	int32_t cpus;
	uint64_t first_sample, last_sample;
	uint64_t wall_time, clock_time; /* one moment, since 1970 and by the samples' clock */
};

void perf_header_init(struct perf_header *header);
void perf_header_deinit(struct perf_header *header);

struct error *perf_header_add_attr(struct perf_header *header, struct cursor attr,
				   struct cursor ids);
struct error *perf_header_add_feature(struct perf_header *header, uint64_t feature,
				      struct cursor body);
/* Takes one entry of the build-id table off the cursor. */
struct error *perf_header_add_build_id(struct perf_header *header, struct cursor *entries);
struct error *perf_header_update_event(struct perf_header *header, struct cursor body);

/* The sample types of all its events together. */
uint64_t perf_header_sample_fields(const struct perf_header *header);
/* The same for the branch_sample_type of those that have branch stacks. */
uint64_t perf_header_branch_kinds(const struct perf_header *header);
/* Empty if the file gives this path no id, or more than one. */
struct build_id perf_header_build_id(const struct perf_header *header, const char *path);

/* perf opens the dummy event only for sideband records. */
static inline bool perf_attr_is_dummy(const struct perf_attr *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* The stacks that perf inject makes of a trace have every branch, and name no kind. */
static inline uint64_t perf_attr_branch_kinds(const struct perf_attr *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK
		       ? branch_kinds_or_any(event->attr.branch_sample_type)
		       : 0;
}

static inline bool perf_attr_has_fields(const struct perf_attr *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT &&
	       (event->attr.sample_type & PERF_SAMPLE_RAW);
}

#endif
