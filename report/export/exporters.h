/*
 * report/export writes opexport's formats and gmon.out, each from its own file. An exporter reads a
 * struct report and writes to its stream. To add one, declare it here and give it a row in
 * export_formats.c.
 */
#ifndef OPLITE_REPORT_EXPORTERS_H
#define OPLITE_REPORT_EXPORTERS_H

#include "report/common/columns.h"
#include "report/compare/comparison.h"

struct error *export_folded(struct report *report);

/* These draw a flame graph, of one profile or of the difference between two. */
struct error *export_svg(struct report *report);
struct error *export_svg_diff(struct comparison *comparison, FILE *out);
struct error *export_html(struct report *report);
struct error *export_html_diff(struct comparison *comparison, FILE *out);

/* The formats of other profilers. Each holds all the selected events. */
struct error *export_pprof(struct report *report);
struct error *export_callgrind(struct report *report);
struct error *export_speedscope(struct report *report);

/* Samples in time order. The selection must have kept its moments. */
struct error *export_trace(struct report *report);
struct error *export_perf_script(struct report *report);

/* JSONEachRow, for a fleet's cluster. The selection must have kept tasks, minutes and labels. */
struct error *export_clickhouse(struct report *report);
extern const char clickhouse_schema[];

#endif
