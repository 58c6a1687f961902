/*
 * Metrics: named arithmetic over event counts, as in "ipc=instructions/cycles". The recorder and
 * the reports share this one parser and evaluator. doc/slow-code.md has the grammar.
 */
#ifndef OPLITE_BASE_METRIC_H
#define OPLITE_BASE_METRIC_H

#include "lib/base/pool.h"
#include "lib/base/text.h"

enum {
	MAX_METRICS = 160, /* with the hidden ones */
	MAX_SHOWN_METRICS = 48,
	MAX_METRIC_EVENTS = 64
};

/* perf's name for the elapsed nanoseconds. It is listed among the events, but none is opened. */
#define DURATION_EVENT "duration_time"

struct metric {
	const char *name;
	bool is_hidden;  /* its name begins with "_", or a later metric has taken the name */
	uint64_t events; /* a bit for each that it depends on */
	size_t earliest; /* the index of the first metric that it depends on, or else its own */
	size_t first_step, step_count;
};

/* A zeroed one is empty. */
struct metric_set {
	struct pool strings;
	string_list events; /* the names that are no earlier metric's */
	VECTOR(struct metric) metrics;
	VECTOR(struct metric_step) steps;
};

void metric_set_deinit(struct metric_set *set);
/* Adds "NAME=EXPRESSION", or several with semicolons between. */
struct error *metric_set_parse(struct metric_set *set, const char *text);
/* For --metric: checks the definitions, and adds them to those that came before. */
struct error *metric_option_add(struct text *definitions, const char *value);
/*
 * From a count for each event, gives a value for each metric. NAN stands for an unknown count, and
 * for a value that depends on one or that divides by zero.
 */
void metric_set_evaluate(const struct metric_set *set, const double *counts, double *values);
/* Enough decimals for six digits, and never fewer than six. */
int metric_decimals(double value);
/* For people; "-" if it is not finite. */
struct short_text format_metric(double value);

#endif
