/* optime's timings, chosen by a specification and added up by function. */
#ifndef OPLITE_REPORT_TIMING_ROWS_H
#define OPLITE_REPORT_TIMING_ROWS_H

#include "lib/base/text.h"
#include "lib/cli/group_keys.h"
#include "report/select/selection.h"

enum {
	MAX_SHOWN_COUNTERS = 6
};

/* What else keeps rows apart. */
enum call_detail {
	CALLS_BY_FUNCTION,
	CALLS_BY_SITE,
	CALLS_BY_STACK,
	CALLS_BY_LINE /* the lines' probes in place of the functions' */
};

struct timing_row {
	struct timing_row_key {
		/* By the keys of --by; otherwise NULL or -1. */
		const char *app, *cgroup, *host;
		const char *labels[MAX_CALL_LABELS];
		int32_t pid, tid, cpu;
		row_id probe;    /* the first probe, of any run, at the same code */
		row_id position; /* the first frame of its call site, or its stack */
		uint32_t is_tail_call;
	} key;
	row_id task; /* the last that made such a call */
		     /* Only its counts and times. `wall` and `on_cpu` still include recursion. */
	struct timing sum;
	VECTOR(struct bucket) buckets; /* in order, and each once */
	VECTOR(struct counter) counters;
	uint64_t only_counted; /* the calls of probes that were never to be timed */
	const char *untimed;   /* the reason for only_counted */
	bool is_exact;         /* no hit was lost or missed */
};

typedef VECTOR(uint64_t) run_counts; /* by run */

struct timing_rows {
	const struct profile *profile;
	struct table rows;   /* in the order of their first timings, until they are sorted */
	id_list same_probes; /* for each probe, the first at the same code; 0 if it is not wanted */
	id_list row_of_timing;              /* the index plus 1; 0 if it is not wanted */
	VECTOR(struct timing_row *) sorted; /* the longest first; lines in their file's order */
	unsigned keys; /* those that were asked for, and the host if pids need it */
	const char *labels[MAX_CALL_LABELS]; /* their keys; unused ones are NULL */
	string_list events;                  /* that were counted, and the sums */
	run_counts lost_records;
};

/* With no keys or detail, a function that was never called has a row too. */
struct error *timing_rows_make(const struct profile *profile,
			       const struct selection_options *options, unsigned keys,
			       enum call_detail detail, struct timing_rows *rows);
void timing_rows_deinit(struct timing_rows *rows);
/* Adds its counts and times, saturating. */
void timing_add(struct timing *sum, const struct timing *timing);
/* For vector_sort: the shortest times first. */
int compare_buckets(const void *left, const void *right);

/* The time within which this share (0 to 1) of its timed calls ended, to 1.6%. */
uint64_t timing_row_quantile(const struct timing_row *row, double share);
/* NULL if it has none of that event. */
const struct counter *timing_row_counter(const struct timing_row *row, const char *event);

static inline bool counter_is_sum(const char *event)
{
	return starts_with(event, SUM_PREFIX);
}

/* With a call inside another of the same function counted once. */
static inline uint64_t timing_row_wall(const struct timing_row *row)
{
	return row->sum.wall - row->sum.recursive_wall;
}

static inline uint64_t timing_row_on_cpu(const struct timing_row *row)
{
	return row->sum.on_cpu - row->sum.recursive_on_cpu;
}

/* Fills an empty list with how many records each run lost. */
struct error *count_lost_records(const struct profile *profile, run_counts *lost);

#endif
