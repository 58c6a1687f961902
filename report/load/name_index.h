/* Finds which names of a long list fit a function, without trying each. Patterns are all tried. */
#ifndef OPLITE_REPORT_LOAD_NAME_INDEX_H
#define OPLITE_REPORT_LOAD_NAME_INDEX_H

#include "lib/base/table.h"
#include "lib/store/model.h"

/* It refers to its list by position, so it holds only while that list is unchanged. */
struct name_index {
	struct table hashes;
	id_list next; /* for each name: another with its hash, as a position plus 1; or 0 */
	id_list patterns;
	size_t longest;
};

/* Start from a zeroed one. A short list leaves it so, as trying each name is then quicker. */
struct error *name_index_make(struct name_index *index, const string_list *names);
void name_index_deinit(struct name_index *index);
/*
 * Whether symbol_is_called holds for any of the names. If `fits` is not NULL, it has a flag for
 * each name, and this sets those of all that do.
 */
bool name_index_match(const struct name_index *index, const string_list *names,
		      const struct symbol *symbol, bool *fits);

#endif
