/* The rows of a table that refer to each row of another, such as the notes of each run. */
#ifndef OPLITE_STORE_READ_ROW_LISTS_H
#define OPLITE_STORE_READ_ROW_LISTS_H

#include <stddef.h>

#include "lib/store/model.h"

/* Linked lists of ids, in rising order. */
struct row_lists {
	id_list firsts, nexts;
};

/* Start from a zeroed one. `field` is the member of `table`'s rows that is an id in `owners`. */
#define row_lists_make(lists, table, field, owners)                                                \
	row_lists_link(lists, (const char *)&(table)->items->field, vector_item_size(table),       \
		       (table)->count, (owners)->count)
struct error *row_lists_link(struct row_lists *lists, const char *fields, size_t row_size,
			     size_t rows, size_t owners);
void row_lists_deinit(struct row_lists *lists);

#define row_lists_for_each(id, lists, owner)                                                       \
	for (row_id(id) = (lists)->firsts.items[owner]; (id); (id) = (lists)->nexts.items[id])

#endif
