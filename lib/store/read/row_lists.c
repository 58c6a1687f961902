#include "lib/store/read/row_lists.h"

struct error *row_lists_link(struct row_lists *lists, const char *fields, size_t row_size,
			     size_t rows, size_t owners)
{
	TRY(vector_extend_to(&lists->firsts, owners));
	TRY(vector_extend_to(&lists->nexts, rows));
	for (size_t id = rows; id-- > 1;) {
		row_id *first = &lists->firsts.items[*(const row_id *)(fields + id * row_size)];
		lists->nexts.items[id] = *first;
		*first = (row_id)id;
	}
	return NULL;
}

void row_lists_deinit(struct row_lists *lists)
{
	vector_free(&lists->firsts);
	vector_free(&lists->nexts);
}
