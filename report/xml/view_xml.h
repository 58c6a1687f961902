/*
 * report/xml writes -l, -d or -c in OProfile's XML schema, version 3.1. It may read binaries, for
 * the bytes table.
 */
#ifndef OPLITE_REPORT_XML_VIEW_XML_H
#define OPLITE_REPORT_XML_VIEW_XML_H

#include "report/common/query.h"

/* The document repeats how it was asked for. */
struct xml_request {
	struct query *query;
	struct text title;
	char *const *operands;
	const char *merge; /* may be NULL */
};

/* The options must sort by application and then by image. */
struct error *view_xml(struct report *report, const struct xml_request *request, bool with_calls);

#endif
