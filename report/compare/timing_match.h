/* The call timings of two profiles, matched by stable names and kept apart by run. */
#ifndef OPLITE_REPORT_COMPARE_TIMING_MATCH_H
#define OPLITE_REPORT_COMPARE_TIMING_MATCH_H

#include "report/compare/comparison.h"
#include "report/timings/calls.h"

struct timed_side {
	struct timing_row all; /* of all its runs together */
	/* One for each run that probed it, called or not. Empty if none did. */
	VECTOR(struct timed_run {
		row_id run;
		struct timing_row row;
	}) runs;
};

struct timed_function {
	struct timed_function_key {
		const char *image, *name;
	} key;
	const char *image, *name; /* labels, from the new profile if that has it */
	bool is_syscall, in_kernel;
	bool is_chosen; /* by -i and -e; the others still show the machine's speed */
	struct timed_side sides[SIDES];
};

struct timing_match {
	struct pool strings;
	struct table functions;
	struct calls_view views[SIDES]; /* of every function, whatever -i and -e say */
};

/* Start from a zeroed one. */
struct error *timing_match_make(struct timing_match *match, const struct comparison *comparison);
void timing_match_deinit(struct timing_match *match);

#endif
