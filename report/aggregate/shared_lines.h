/* Finds the cache lines that CPUs fight over, and whether they fight over the same bytes. */
#ifndef OPLITE_REPORT_AGGREGATE_SHARED_LINES_H
#define OPLITE_REPORT_AGGREGATE_SHARED_LINES_H

#include "report/select/selection.h"

struct access_counts {
	uint64_t contended; /* samples that took the line from another core's cache */
	uint64_t loads, stores, locked;
	struct cell timed; /* the loads that have a latency, with its sum */
};

/* What one thread did on one CPU, from one instruction, to one offset of a line. */
struct line_use {
	struct line_use_key {
		const char *line, *offset, *data;
		row_id recording, frame, task;
		int32_t cpu;
	} key;
	struct access_counts counts;
	bool has_left_core; /* a load found it in none of its own core's caches */
};

enum sharing {
	SHARING_UNKNOWN, /* only one side was sampled */
	SHARING_FALSE,
	SHARING_TRUE,
	SHARING_BOTH,
	/* No write by the other side was sampled, so these go by where it reads. */
	SHARING_PROBABLY_FALSE,
	SHARING_PROBABLY_TRUE
};

struct shared_line {
	const struct line_use *uses, *end; /* by offset, code and thread */
	struct access_counts counts;
	enum sharing sharing;
};

struct shared_lines {
	VECTOR(struct line_use) uses;
	VECTOR(struct shared_line) lines; /* the most contended first */
	struct access_counts total;       /* of all the selected samples */
	uint64_t contended_without_line;
	/* The PMU reported no snoops, so the lines are those that one CPU wrote and another used.
	 */
	bool is_inferred;
};

/* The selection must keep labels, tasks and CPUs apart. Start from a zeroed one. */
struct error *shared_lines_find(const struct selection *selection, struct shared_lines *shared);
void shared_lines_deinit(struct shared_lines *shared);
void access_counts_add(struct access_counts *sum, const struct access_counts *counts);
/* 0 if the two are of the same instruction. */
int shared_lines_compare_code(const struct profile *profile, const struct line_use *a,
			      const struct line_use *b);

#endif
