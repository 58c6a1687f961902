/* What stands before the counts in --xml: the machine, the options, the events and the classes. */
#ifndef OPLITE_REPORT_XML_XML_HEADER_H
#define OPLITE_REPORT_XML_XML_HEADER_H

#include "report/xml/view_xml.h"

typedef VECTOR(uint64_t) unit_list;

/* Writes ` name="value"`. What XML or a terminal cannot hold becomes \xNN, as in other formats. */
void xml_attribute(FILE *out, const char *name, const char *value);

/*
 * Leaves the root element open. A class is an event on a CPU: `classes` gets that of each column,
 * or stays empty if they need none. `units` gets each column's counting_unit.
 */
struct error *xml_write_header(const struct report *report, const struct xml_request *request,
			       int_list *classes, unit_list *units);

#endif
