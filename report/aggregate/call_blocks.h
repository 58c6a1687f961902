/* The blocks of OProfile's -c: each function with its callers and its callees. */
#ifndef OPLITE_REPORT_CALL_BLOCKS_H
#define OPLITE_REPORT_CALL_BLOCKS_H

#include "report/aggregate/call_tree.h"

/* In print order, except that the function's [self] row is sorted among its callees. */
enum relation {
	CALLER,
	FUNCTION,
	CALLEE,
	SELF
};

struct arc {
	struct arc_key {
		uint32_t owner, other, relation;
	} key;
	uint32_t open_calls;
};

struct call_blocks {
	struct symbol_rows rows; /* their cells are the functions' own samples */
	struct call_tree tree;
	struct grouping arcs;
};

/* Start from a zeroed one. The rows are then sorted and chosen, each with its arcs as details. */
struct error *call_blocks_build(struct call_blocks *blocks, struct report *report);
void call_blocks_deinit(struct call_blocks *blocks);

static inline const struct arc_key *call_block_arc(const struct call_blocks *blocks,
						   const struct symbol_row *row, size_t index)
{
	return blocks->arcs.order.items[row->first_detail + index];
}

#endif
