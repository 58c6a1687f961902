/*
 * How a report differs from the whole of one good recording: several runs, a failed command, a
 * filter or a scaling. Each fact is a sentence that begins with "Counted", as the lines of
 * OProfile's header do. The sentences go to `lines` as cli_remark's do, so NULL means stderr.
 */
#ifndef OPLITE_REPORT_COMMON_SCOPE_H
#define OPLITE_REPORT_COMMON_SCOPE_H

#include "lib/cli/cli.h"
#include "report/select/selection.h"

enum scope_runs {
	RUNS_OF_SAMPLES = 1,
	RUNS_OF_CALLS = 2
};

/* Whether the run is of one of those kinds, and has an event and a time that are selected. */
bool scope_has_run(const struct profile *profile, const struct selection_options *selected,
		   unsigned kinds, const struct run *run);
/* The runs and their failed commands. */
void scope_describe_runs(const struct profile *profile, const struct selection_options *selected,
			 unsigned kinds, struct text *lines);
void scope_describe_filters(const struct profile *profile, const struct selection_options *selected,
			    struct text *lines);
/* The runs and the filters. */
void scope_describe(const struct profile *profile, const struct selection_options *selected,
		    unsigned kinds, struct text *lines);
/* Names the multiplexed events. `is_scaled` is whether the report scales their counts up. */
void scope_describe_multiplexing(const struct selection *selection, bool is_scaled,
				 struct text *lines);
/* Runs, filters and multiplexing, for a report of unscaled samples. */
void scope_of_selection(const struct selection *selection, struct text *lines);

/* Writes the lines as a JSON list of strings. */
void put_json_lines(FILE *out, const struct text *lines);

/* Such as "134 (Aborted)". */
struct short_text format_exit_status(int status);

/* Whether a run of calls before `end`, or any if that is NULL, had this --if; NULL is for none. */
bool scope_has_condition(const struct profile *profile, const char *condition,
			 const struct run *end);

#endif
