#include "daemon/writer/branch_writer.h"

struct error *branch_writer_put(stored_branches *stored, struct store *store,
				struct numbered_branch branch)
{
	TRY(vector_extend_to(stored, (size_t)branch.number + 1));
	struct stored_branch *known = &stored->items[branch.number];
	struct branch *row = &branch.row;
	if (!known->id)
		*known = (struct stored_branch){0, row->task, row->from, row->to};
	row->task = known->task;
	row->from = known->from;
	row->to = known->to;
	return store_put(store, row, &known->id);
}
