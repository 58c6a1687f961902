/* A report's columns, each an event or one thread's or CPU's part of it. Nothing here prints. */
#ifndef OPLITE_REPORT_COMMON_COLUMNS_H
#define OPLITE_REPORT_COMMON_COLUMNS_H

#include "report/common/report.h"

/* The list of --merge, as keys. */
struct error *parse_merge(const char *text, unsigned *merged);

/* As text, columns can differ by event, by thread or by CPU, but by only one of these. */
struct error *check_columns(const struct selection *selection);
/* Different events cannot be added up. The holder is the output, such as "a gmon.out". */
struct error *check_one_event(const struct selection *selection, const char *holder);
/* From 0 to 100: for how much of the time the column's event had a counter. */
double running_percent(const struct report_column *column);

/* The error begins with the option's name. */
struct error *find_event_column(const struct selection *selection, const char *option,
				const char *name, size_t *index);
/* Refuses a column whose weights are no estimate of a total, and so cannot be in a formula. */
struct error *check_column_counts(const struct report *report, const char *option, size_t index);
/* A cell's weight, scaled by time_enabled / time_running if its event was multiplexed. */
double scaled_weight(const struct report *report, const struct cell *cells, size_t column);
/* Finds the two columns of --ratio. */
struct error *find_ratio_columns(struct report *report);
/* The --ratio of one row; NAN if its denominator is 0. */
double cells_ratio(const struct report *report, const struct cell *cells);

/* Its event's label, with a number after it if an earlier column has the same. */
const char *column_name(struct report *report, size_t column);

static inline const struct event *column_event(const struct report *report, size_t column)
{
	return &report->profile->events.items[report->selection->columns.items[column].key.event];
}

/* Such a column is shown as times and not as samples. */
static inline bool column_has_off_cpu(const struct report *report, size_t column)
{
	return report->selection->columns.items[column].has_off_cpu;
}

/* Whether its weights are nanoseconds. */
static inline bool column_is_time(const struct report *report, size_t column)
{
	return column_event(report, column)->is_clock || column_has_off_cpu(report, column);
}

/*
 * The weight of one nominal sample: the period that was asked for. Exports count in these, so that
 * their unit is the same whether or not the recorder varied the period. It is 0 for a column with
 * off-CPU time, latencies or timed calls, and for a counter that was sampled at a frequency.
 */
uint64_t column_nominal_period(const struct report *report, size_t column);

/* Rounds a series of weights to whole units, so that any run of them adds up to within one unit. */
struct cumulative_rounding {
	uint64_t unit, sum; /* a unit of 0 leaves the weights as they are */
};
uint64_t round_next(struct cumulative_rounding *rounding, uint64_t weight);

/*
 * For a format that has only whole counts: the weight that 1 stands for, or 0 if the column's
 * samples can simply be counted. It is their mean weight, unless rounding to that would misstate
 * the whole.
 */
uint64_t counting_unit(const struct selection *selection, const struct report_column *column);
/* At least 1 if the cell has any sample. */
uint64_t cell_in_units(struct cell cell, uint64_t unit);

#endif
