/* The state of selection_make, shared by its steps. */
#ifndef OPLITE_REPORT_SELECT_SELECTOR_H
#define OPLITE_REPORT_SELECT_SELECTOR_H

#include "report/select/selection.h"
#include "report/select/wait_ends.h"

struct app_choice {
	row_id same_as;
	unsigned matches;
};

/* What is known of all the samples of the events that share a column. */
struct event_tally {
	uint64_t samples, weight, first_weight;
	bool is_uneven;
	bool has_own_samples; /* set for each event, and not only a column's */
	struct cell selected;
};

/* Samples that have one stand-in stack, and have yet to be selected. */
struct leaf_sum {
	row_id event, app, stack;
	uint64_t count, weight;
};

struct selector {
	const struct profile *profile;
	const struct selection_options *options;
	struct selection *selection;
	/* Decided once for each row, and then looked up for each sample. */
	VECTOR(row_id) event_columns;       /* 0 if not wanted */
	VECTOR(struct event_tally) tallies; /* by the column's event */
	VECTOR(struct app_choice) apps;
	VECTOR(unsigned) image_matches;
	VECTOR(bool) wanted_symbols, wanted_labels;
	id_list host_runs, stand_in_stacks; /* empty unless the options call for them */
	VECTOR(struct leaf_sum) sums;
	id_list sum_places; /* for each stand-in stack, 1 + its index in `sums`, or 0 */
	struct table columns;
	struct wait_ends wait_ends;
	bool reads_margins; /* the slice on each side of the window; see add_timed */
};

void selector_deinit(struct selector *selector);

/* Before the scan: which events are wanted and share a column. */
struct error *selector_choose_events(struct selector *selector);
/* Before the scan: what the filters say of each app, image, symbol, stack and set of labels. */
struct error *selector_choose_rows(struct selector *selector);
/* After the scan: gives the selection its columns, in order. */
struct error *selector_finish_columns(struct selector *selector);

#endif
