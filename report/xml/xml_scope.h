/*
 * --xml has an element for each process and thread. This finds the rows that each of them has
 * samples in, so that writing one takes no pass over all the others' rows.
 */
#ifndef OPLITE_REPORT_XML_XML_SCOPE_H
#define OPLITE_REPORT_XML_XML_SCOPE_H

#include "report/select/grouping.h"

struct used_cell {
	uint32_t column, position; /* the row's place in its grouping's order */
	struct cell cell;          /* may be empty */
};

/* A zeroed one is empty. Add all the cells, sort them, and then choose any number of times. */
struct xml_scope {
	VECTOR(struct used_cell) cells;  /* by column */
	VECTOR(struct used_cell) chosen; /* by position, and then by column */
};

void xml_scope_deinit(struct xml_scope *scope);
/* Adds the cells of `amounts` in the columns where `used` has samples. */
struct error *xml_scope_add(struct xml_scope *scope, size_t position, struct cell_row used,
			    const struct grouping *amounts, const void *row);
void xml_scope_sort(struct xml_scope *scope);
struct error *xml_scope_choose(struct xml_scope *scope, const int_list *columns);

/* Chosen cells, from `first` up to `end`. */
struct cell_span {
	const struct used_cell *first, *end;
};
/* Those of the positions from `first` up to `end`. */
struct cell_span xml_scope_between(const struct xml_scope *scope, size_t first, size_t end);
/* Takes the cells of its first position off the front of a span that is not empty. */
struct cell_span cell_span_take(struct cell_span *span);

#endif
