/*
 * report/annotate shows source and disassembly with their samples. It may read binaries and source
 * files, run objdump, and write under --output-dir.
 *
 * This file groups a selection's samples by function and address, and by source file and line.
 */
#ifndef OPLITE_REPORT_ANNOTATION_H
#define OPLITE_REPORT_ANNOTATION_H

#include "report/select/grouping.h"

/* A part of a grouping's order. */
struct row_span {
	size_t first, count;
};

struct annotated_image {
	row_id key;
};

struct annotated_function {
	struct annotated_function_key {
		row_id image, symbol; /* the symbol is 0 for code in no function */
	} key;
	struct row_span addresses;
};

struct annotated_file {
	const char *key; /* its path in the debug data, as the profile interned it */
	row_id image;    /* one that was built from it */
	struct row_span lines;
};

/* An address in a function, or a line in a file. */
struct annotated_spot {
	struct spot_key {
		uint64_t owner; /* the index of that row */
		uint64_t position;
	} key;
};

struct annotation {
	struct grouping images, functions, files; /* ordered hottest first */
	struct grouping addresses, lines;         /* ordered by owner and position */
};

struct error *annotation_make(const struct selection *selection, struct annotation *annotation);
void annotation_deinit(struct annotation *annotation);

static inline const struct annotated_spot *spot_at(const struct grouping *spots,
						   struct row_span span, size_t index)
{
	return spots->order.items[span.first + index];
}

#endif
