/* A report's caveats: lost records, truncated stacks and unsymbolized code. */
#ifndef OPLITE_REPORT_COMMON_QUALITY_WARNINGS_H
#define OPLITE_REPORT_COMMON_QUALITY_WARNINGS_H

#include "lib/base/file.h"
#include "lib/base/message.h"
#include "report/select/selection.h"

struct unnamed_image {
	row_id key;
	uint64_t count;
	double percent;
};

struct quality {
	/* Over the whole time window, because a lost record belongs to no function. */
	uint64_t losses[LOSS_CAUSES], throttled_time;
	/* Of the selection. */
	uint64_t samples, unnamed;
	uint64_t cut; /* samples whose stack stops short of its thread's start */
	double unnamed_percent, cut_percent; /* by weight, as every share is */
	bool has_waits;                      /* so those are shares of wall time */
	VECTOR(struct unnamed_image) images; /* the worst first */
};

struct error *quality_assess(const struct selection *selection, struct quality *quality);
void quality_deinit(struct quality *quality);
/* Why an image's code lacks names, and which file would supply them. */
struct message unnamed_remedy(const struct profile *profile, const struct image *image);
/* "finished", "being recorded" or "unfinished". */
const char *run_state(const struct profile *profile, const struct run *run);
size_t count_runs_with_stacks(const struct profile *profile);
/* Lists the caveats that could change a reader's conclusion. `remarks` is as in cli_remark. */
struct error *quality_list_warnings(const struct selection *selection, bool shows_names,
				    bool uses_stacks, struct text *remarks);

/* The same on stderr. */
static inline struct error *quality_warn(const struct selection *selection, bool shows_names,
					 bool uses_stacks)
{
	return quality_list_warnings(selection, shows_names, uses_stacks, NULL);
}

/* Of labels that met a limit and that the specification selects by. Part of the list above, unless
 * nothing was selected. */
void quality_warn_of_filters(const struct selection *selection, struct text *remarks);
/* The same for a label that the report groups by, unless it also selects by it. */
void quality_warn_of_key(const struct selection *selection, const char *key);

/* For a report that shows source lines, if most samples have none. */
void quality_warn_of_lines(const struct selection *selection);

/* Says how many branch records the selection lacks because of the recorder's limits. */
void quality_warn_of_branches(const struct selection *selection);
/* Only the caveats that hold for any view: unfinished runs, and the recorder's stored warnings. */
void quality_warn_of_runs(const struct profile *profile, bool of_calls, struct text *remarks);

#endif
