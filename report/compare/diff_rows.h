/* The rows of a comparison, in the order in which they are shown. */
#ifndef OPLITE_REPORT_DIFF_ROWS_H
#define OPLITE_REPORT_DIFF_ROWS_H

#include "report/compare/noise.h"

struct diff_row {
	const struct diff_function *function; /* any of those that it adds up */
	struct change change;
	uint32_t node; /* in a tree */
};

struct diff_rows {
	struct noise_test test;
	VECTOR(struct diff_row) rows;
	VECTOR(struct diff_row) hidden; /* too small or too deep to show */
};

struct diff_request {
	unsigned keys; /* of enum group_key */
	bool as_tree;

	double fail_above; /* negative for never */
};

/* For one event, with the threshold, order and -i and -e of the options. Start from zeroed rows. */
struct error *diff_rows_make(struct diff_rows *rows, struct diff_tree *tree,
			     const struct comparison *comparison,
			     const struct diff_request *request, size_t event);
/* What a row is called in a message or a tree. */
const char *diff_row_name(const struct diff_request *request, const struct diff_function *function);

static inline void diff_rows_deinit(struct diff_rows *rows)
{
	vector_free(&rows->rows);
	vector_free(&rows->hidden);
}

#endif
