/* A report's metrics: the top-down split and the metrics that were recorded, and those of --metric.
 */
#ifndef OPLITE_REPORT_COMMON_METRICS_H
#define OPLITE_REPORT_COMMON_METRICS_H

#include "lib/base/metric.h"
#include "report/common/query.h"

/* A zeroed one has none. */
struct report_metrics {
	struct metric_set set;
	size_t topdown_metrics, topdown_events; /* these come first in the set */
	uint64_t slot_events; /* a bit for each event whose samples count towards least_samples */
	size_t recorded_metrics; /* with those of the split */
	const char *recorded;    /* the definitions of operf --metric, or NULL */
	bool *selected_runs;     /* by run; NULL unless it took a scan to choose the formulas */

	size_t columns[MAX_METRIC_EVENTS]; /* of each event; SIZE_MAX if it has none */
	uint64_t least_samples;            /* for a row to have the split */
};

void report_metrics_deinit(struct report_metrics *metrics);
/* Before the samples are selected: finds the metrics, and makes the query fit them. */
struct error *report_metrics_prepare(struct report_metrics *metrics, struct query *query,
				     const struct profile *profile);
/* Finds each event's column, and gives the report its metrics, if there are any. */
struct error *report_metrics_bind(struct report_metrics *metrics, struct report *report);
/* One row's value of each metric, or NAN. The report must have metrics. */
void report_metrics_evaluate(const struct report *report, const struct cell *cells,
			     double values[MAX_METRICS]);

#endif
