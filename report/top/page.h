/* The rows of one of optop's views. Nothing here knows of the screen. */
#ifndef OPLITE_REPORT_TOP_PAGE_H
#define OPLITE_REPORT_TOP_PAGE_H

#include "report/top/functions.h"

enum top_view {
	VIEW_FUNCTIONS,
	VIEW_MODULES,
	VIEW_PROCESSES,
	VIEW_KEYS,
	/* These are of one function. */
	VIEW_CALLERS,
	VIEW_CALLEES,
	VIEW_SOURCE,
	VIEW_ASSEMBLY,
	VIEW_OUTPUT,
	VIEW_HELP
};

enum order {
	ORDER_SELF,
	ORDER_TOTAL,
	ORDER_NAME,
	ORDERS
};

/* Its strings are those of `struct functions`. What is zero leaves nothing out. */
struct page_filter {
	const char *program, *module;
	int32_t pid;      /* counts only with a program */
	const char *keys; /* as by_describe gives them */
	row_id function;
};

struct row {
	/*
	 * What stays the same from one refresh to the next: a function's id, a module, a pid and
	 * its program, a line and its file, or an address.
	 */
	struct row_key {
		const char *text;
		uint64_t number;
	} key;
	const char *name, *beside;
	struct cell self, total;
	bool is_heading;
	uint64_t last_group; /* so that a recursive call counts once */
};

enum {
	SEARCH_SIZE = 128
};

struct page_request {
	enum top_view view;
	struct page_filter filter;
	enum order order;
	char search[SEARCH_SIZE];
};

struct page {
	VECTOR(struct row) rows;
	struct cell all;   /* the samples of the event */
	struct cell whole; /* what the shares are of: all, or those in and under the function */
	const char *event;
	bool has_stacks, shows_time;
	const char *remark; /* why there is less to see than one would expect; may be NULL */
	struct pool strings;
};

/* Where a function's code is. */
struct code_location {
	const struct profile *profile; /* NULL if it has no samples */
	row_id image, symbol;
};

/* The samples of a function at one address. */
struct spot {
	struct row row;
	const char *file;
	int line;
};

struct page_maker {
	const struct feed *feed;
	struct functions *functions;
	const struct page_request *request;
	size_t event; /* among the newest selection's columns */
	struct page *page;
	const struct view_options *by;
	/* For the views of code, what page_make leaves to code_page.h. */
	struct table spots;
	struct code_location location;
};

void page_deinit(struct page *page);
/* Set the first members of the maker, with a zeroed page. Free its spots afterwards. */
struct error *page_make(struct page_maker *maker);
bool row_matches(const struct row *row, const char *search);

static inline bool is_list(enum top_view view)
{
	return view <= VIEW_CALLEES;
}

/* Its rows are no code, so they have no total besides their own samples. */
static inline bool has_only_self(enum top_view view)
{
	return view > VIEW_MODULES && view < VIEW_CALLERS;
}

static inline bool is_code(enum top_view view)
{
	return view == VIEW_SOURCE || view == VIEW_ASSEMBLY;
}

#endif
