/*
 * What follows the counts in --xml, which refer to it: functions, their addresses and their code.
 */
#ifndef OPLITE_REPORT_XML_XML_TABLES_H
#define OPLITE_REPORT_XML_XML_TABLES_H

#include "lib/symbols/find/finder.h"
#include "report/aggregate/call_blocks.h"
#include "report/aggregate/flat_rows.h"
#include "report/xml/xml_header.h"
#include "report/xml/xml_scope.h"

/* A function, once for all the applications and threads that ran it. Its index is its id. */
struct xml_symbol {
	struct symbol_key key;
	const struct symbol_row *row;
	uint32_t details;
};

/* These are written at the end, by symbol. */
struct xml_detail {
	uint32_t symbol, id;
	size_t column;
	const struct detail_row *row;
};

struct xml_view {
	struct report *report;
	FILE *out;
	struct flat_rows flat;
	struct call_blocks blocks;
	const struct symbol_rows *rows; /* of whichever of those two is in use */
	int_list classes;
	unit_list units;
	int_list columns;     /* those of the process or thread that is being written */
	int_list class_ranks; /* where each class first comes among those */
	/* The cells of the functions, and of their arcs or addresses, chosen by those columns. */
	struct xml_scope functions, nested;
	VECTOR(struct cell) sums; /* by class */
	int_list summed;          /* a column of each class that has a sum */
	struct table symbols;
	VECTOR(struct xml_detail) details;
};

size_t xml_class_of(const struct xml_view *view, size_t column);
void xml_write_count(const struct xml_view *view, size_t class, uint64_t count);
struct error *xml_write_tables(struct xml_view *view, struct finder *finder);

#endif
