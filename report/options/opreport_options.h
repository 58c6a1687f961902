/*
 * report/options parses and validates opreport's command line, and chooses the view. It loads no
 * samples.
 */
#ifndef OPLITE_REPORT_OPTIONS_OPREPORT_OPTIONS_H
#define OPLITE_REPORT_OPTIONS_OPREPORT_OPTIONS_H

#include "report/common/query.h"
#include "report/compare/diff_rows.h"
#include "report/timings/calls.h"
#include "report/xml/view_xml.h"

enum view {
	VIEW_SUMMARY,
	VIEW_SYMBOLS,
	VIEW_CALLGRAPH,
	VIEW_INCLUSIVE,
	VIEW_TREE,
	VIEW_MODULES,
	VIEW_BY,
	VIEW_WAITS,
	VIEW_INFO,
	VIEW_BRANCHES,
	VIEW_SHARING,
	VIEW_TIMELINE
};

struct opreport_options {
	bool answered; /* with help or the version */
	bool lists_sessions;
	enum view view;
	struct query query;
	char **operands;
	/* With two profiles, the query is left for comparison_load to finish. */
	bool compares, is_differential;
	bool may_compare_calls; /* no option was given that only samples have a use for */
	struct diff_request diff;
	struct comparison_options compared;
	struct calls_request calls;
	const char *by; /* its keys depend on whether the view is of calls */
	struct text metrics;
	bool as_xml;
	struct xml_request xml;
	bool has_sort, has_top, has_threshold;
};

/* Start from a zeroed one, which must then stay where it is. */
struct error *opreport_options_parse(struct opreport_options *options, int argc, char **argv);
void opreport_options_deinit(struct opreport_options *options);

/* The last step of parsing, in opreport_validate.c. */
struct error *opreport_options_validate(struct opreport_options *options);
/* --tree is of calls with --calls, and also once a profile turns out to have nothing else. */
struct error *opreport_options_choose_timed_tree(struct opreport_options *options);
/* Whether the view has rows of samples that a metric can be a column of. */
bool opreport_options_allow_metrics(const struct opreport_options *options);
struct error *parse_sort(const char *text, struct view_options *options);

#endif
