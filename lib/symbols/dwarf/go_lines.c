#include "lib/symbols/dwarf/go_lines.h"

#include "lib/symbols/go/go_table.h"

enum {
	MAX_INLINE_DEPTH = 256
};

struct listed_call {
	struct call_key {
		uint64_t function, index;
	} key;
	uint32_t number; /* its place in the lookup's list, plus 1 */
};

struct go_lookup {
	struct go_table *table;
	struct line_lookup *lookup;
	struct pool *strings;
	struct table listed;
};

static void go_lookup_deinit(struct go_lookup *go)
{
	table_deinit(&go->listed);
}

/* The calls that hold an address, from the innermost. */
static size_t find_calls(struct go_table *table, const struct go_function *function,
			 uint64_t address, struct go_inlined_call calls[MAX_INLINE_DEPTH])
{
	size_t count = 0;
	while (count < MAX_INLINE_DEPTH &&
	       go_table_inlined_call(table, function, address, &calls[count]) &&
	       (!count || calls[count].index < calls[count - 1].index))
		address = calls[count++].site;
	return count;
}

/* Replaces *number, which is that of the caller. */
static struct error *list_call(struct go_lookup *go, const struct go_function *function,
			       const struct go_inlined_call *call, uint32_t *number)
{
	struct listed_call *listed =
		table_upsert(&go->listed, &(struct call_key){function->start, call->index}, NULL);
	TRY_ALLOC(listed);
	if (!listed->number) {
		struct inlined_call added = {.parent = *number,
					     .name = go_table_name(go->table, call->name)};
		if (!added.name)
			return NULL;
		added.file = go_table_line(go->table, function, call->site, &added.line);
		TRY(pool_adopt(go->strings, &added.name));
		TRY(pool_adopt(go->strings, &added.file));
		TRY(vector_push(&go->lookup->inlined, added));
		listed->number = (uint32_t)go->lookup->inlined.count;
	}
	*number = listed->number;
	return NULL;
}

static struct error *answer(struct go_lookup *go, const struct go_function *function,
			    struct line_query *query)
{
	struct go_inlined_call calls[MAX_INLINE_DEPTH];
	uint64_t address = query->at.address;
	size_t count = find_calls(go->table, function, address, calls);
	if (query->is_entry && count)
		address = calls[count - 1].site;
	query->file = go_table_line(go->table, function, address, &query->line);
	TRY(pool_adopt(go->strings, &query->file));
	if (query->is_entry && query->file && function->first_line > 0)
		query->line = function->first_line;
	while (!query->is_entry && count)
		TRY(list_call(go, function, &calls[--count], &query->inlined));
	return NULL;
}

struct error *find_go_lines(struct go_table *table, struct line_lookup *lookup,
			    struct pool *strings, size_t *unanswered)
{
	struct go_lookup go DEINIT(go_lookup_deinit) = {table, lookup, strings,
							TABLE_OF(struct listed_call)};
	*unanswered = 0;
	vector_for_each(query, &lookup->queries) {
		struct go_function function;
		if (go_table_find(table, query->at.address, &function))
			TRY(answer(&go, &function, query));
		*unanswered += !query->file;
	}
	return NULL;
}
