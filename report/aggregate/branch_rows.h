/* The selected branch records, summed for each edge, and for each branch instruction. */
#ifndef OPLITE_REPORT_AGGREGATE_BRANCH_ROWS_H
#define OPLITE_REPORT_AGGREGATE_BRANCH_ROWS_H

#include "report/select/selection.h"

/* Frames that are the same place in the same code have equal keys. */
struct code_place {
	const char *section;
	uint64_t address;
	row_id image, symbol;
};

struct edge_row {
	struct edge_key {
		struct code_place from, to;
		uint64_t event;
	} key;
	struct branch sum; /* with the frames of one of its rows */
};

/* Fills a zeroed table with a struct edge_row for each event and edge. */
struct error *edge_rows_build(const struct selection *selection, struct table *edges);

struct branch_site {
	struct code_place key;
	row_id frame;      /* 0 if no edge leaves from here */
	struct branch sum; /* of the edges that do */
	uint64_t starts;   /* the ranges that begin here */
	uint64_t taken;    /* those that end here */
	uint64_t reached;  /* those that hold this address */
};

/* By function and address, for all the selected events together. */
typedef VECTOR(struct branch_site) branch_sites;

struct error *branch_sites_build(const struct selection *selection, branch_sites *sites);
/* Also for an address at which nothing begins or ends, as at a branch that was never taken. */
struct branch_site branch_sites_find(const branch_sites *sites, row_id symbol, uint64_t address);

#endif
