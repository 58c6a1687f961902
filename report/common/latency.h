/* The mean latency of loads and stores, for events whose samples weigh theirs. */
#ifndef OPLITE_REPORT_COMMON_LATENCY_H
#define OPLITE_REPORT_COMMON_LATENCY_H

#include "lib/store/memory_labels.h"
#include "report/select/selection.h"

bool selection_has_latency(const struct selection *selection);
/* What its weight counts if that is neither events nor time, such as a field's name; else NULL. */
const char *weight_measure(const struct event *event);
/* In cycles; NAN if the cell has no samples. */
double mean_latency(struct cell cell);
struct short_text format_mean_latency(struct cell cell);

#endif
