/* A figure is a count, a metric or a time, with its mean and spread over one run or several. */
#ifndef OPLITE_DAEMON_COUNT_FIGURES_H
#define OPLITE_DAEMON_COUNT_FIGURES_H

#include "daemon/count/count_plan.h"
#include "daemon/count/counters.h"

enum figure_kind {
	FIGURE_EVENT,
	FIGURE_METRIC,
	FIGURE_TIME,
	FIGURE_LACKING
};

struct figure {
	struct figure_key {
		enum figure_kind kind;
		int32_t owner;  /* a thread or CPU, or -1 */
		uint32_t index; /* of its event, if its name is NULL */
	} key;
	const char *name, *unit, *note;
	bool is_auxiliary;
	uint64_t runs;        /* in which it had a value */
	double mean, squares; /* the sum of the squared distances from the mean */
	double least_running; /* in percent of the time; NAN for a time */
};

/* A zeroed one is empty. The figures are in the order in which they are reported. */
struct figures {
	struct table all;
	uint64_t runs, elapsed;
};

/* One run, or one interval. */
struct measurement {
	count_list *counts;
	uint64_t elapsed;
	bool has_times;
	struct cpu_times times;
	long switches; /* from the command's rusage, or -1 */
};

/* Leaves it empty. */
void figures_deinit(struct figures *figures);
/* Sorts the counts. */
struct error *figures_add(struct figures *figures, const struct count_plan *plan,
			  const struct event_list *events, const struct measurement *measurement);

/* Each is NAN if there were too few runs for it. */
double figure_mean(const struct figure *figure);
double figure_deviation(const struct figure *figure);
/* The standard error of the mean, in percent of the mean, as in perf stat. */
double figure_error_percent(const struct figure *figure);

#endif
