/* A profile's waits by where they were entered, each put together again from its stored parts. */
#ifndef OPLITE_REPORT_AGGREGATE_WAIT_ROWS_H
#define OPLITE_REPORT_AGGREGATE_WAIT_ROWS_H

#include "report/common/report.h"

struct wait_row {
	struct wait_row_key {
		const char *app, *function, *caller; /* interned; the last two may be NULL */
	} key;
	/* In nanoseconds. Time of unknown state counts as blocked, and so does uninterruptible. */
	uint64_t blocked, uninterruptible, runnable;
	uint64_t count, longest; /* of whole waits, blocked and then runnable */
	const char *waker;       /* who ended the most blocked time; NULL if none is known */
	uint64_t waker_blocked;
	bool has_states;  /* or else `blocked` is all its time off the CPU */
	bool lacks_times; /* so `count` is of parts, one in each second, and `longest` is unknown */
};

struct wait_rows {
	VECTOR(struct wait_row) all; /* the most time first */
	/* Of all the selected waits, also those in rows that -t, -i or -e leave out. */
	uint64_t total, stateless, without_waker;
	bool lacks_times, has_several_apps;
};

/* Its waker's share of the blocked time; NAN if it has no waker. */
double waker_percent(const struct wait_row *row);
/* The waker, with its share unless that is all. NULL if memory runs out. */
const char *waker_label(struct pool *strings, const struct wait_row *row);

bool profile_has_waits(const struct profile *profile);
/* Sets what a selection needs for wait_rows_build. */
void wait_rows_prepare_selection(struct selection_options *options);
/* The same from the stored totals, for rows that have only their keys and their whole time. */
void wait_rows_prepare_sums(struct selection_options *options);
/* Start from a zeroed one. Its strings last as long as the report. */
struct error *wait_rows_build(struct wait_rows *rows, struct report *report);
void wait_rows_deinit(struct wait_rows *rows);

#endif
