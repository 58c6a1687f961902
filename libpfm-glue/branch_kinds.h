/* perf_event_attr.branch_sample_type, in the words of perf record -j. */
#ifndef OPLITE_GLUE_BRANCH_KINDS_H
#define OPLITE_GLUE_BRANCH_KINDS_H

#include <linux/perf_event.h>

#include "lib/base/pool.h"

/* What perf asks for with --call-graph lbr, less the index that only its stitching needs. */
#define LBR_CALL_STACK_KINDS                                                                       \
	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_FLAGS |   \
	 PERF_SAMPLE_BRANCH_NO_CYCLES)

/* Adds "any" to kinds that select no branch, such as "u" or none. */
uint64_t branch_kinds_or_any(uint64_t kinds);
/* From "any_call,u". */
struct error *branch_kinds_parse(const char *text, uint64_t *kinds);
/* *text is NULL for 0. */
struct error *branch_kinds_name(uint64_t kinds, struct pool *strings, const char **text);

#endif
