#include "lib/symbols/go/go_names.h"

enum {
	MAX_NAMESAKES = 64
};

struct error *go_add_symbols(struct go_table *table, struct symtab *symbols)
{
	TRY(symtab_sort(symbols));
	size_t known = symbols->entries.count, next = 0;
	for (size_t i = 0; i < go_table_count(table); i++) {
		struct go_function function;
		const char *name = go_table_function(table, i, &function)
					   ? go_table_name(table, function.name)
					   : NULL;
		/* What has no frame sizes is a linker's marker, or a whole section of C code. */
		if (!name || !*name || !function.frame_sizes || function.start == function.end)
			continue;
		while (next < known && symbols->entries.items[next].start < function.start)
			next++;
		struct symtab_entry *same = next < known ? &symbols->entries.items[next] : NULL;
		bool has_symbol = same && same->start == function.start && same->sized;
		if (has_symbol && !strcmp(same->name, name))
			continue;
		/* The symbol's own spelling, such as "runtime.goexit.abi0", becomes an alias. */
		if (has_symbol)
			same->binding = BINDING_LOCAL;
		TRY(symtab_add(symbols, &(struct symtab_input){
						.at.address = function.start,
						.name = name,
						.size = (has_symbol ? same->end : function.end) -
							function.start}));
	}
	return NULL;
}

static struct error *add_holder(const char *name, struct pool *strings, string_list *holders)
{
	TRY(pool_adopt(strings, &name));
	vector_for_each(holder, holders) {
		if (*holder == name)
			return NULL;
	}
	return name ? vector_push(holders, name) : NULL;
}

struct error *go_find_holders(struct go_table *table, const char *name, size_t most,
			      struct pool *strings, string_list *holders)
{
	/* Before Go 1.21, all instances of a generic function have one name. */
	uint32_t namesakes[MAX_NAMESAKES], at = 0;
	size_t count = 0;
	do {
		if (same_text(go_table_name(table, at), name))
			namesakes[count++] = at;
	} while (count < MAX_NAMESAKES && go_table_next_name(table, &at));
	for (size_t i = 0; count && i < go_table_count(table) && holders->count < most; i++) {
		struct go_function function;
		bool is_read = go_table_function(table, i, &function), holds = false;
		for (size_t n = 0; is_read && !holds && n < count; n++)
			holds = go_table_inlines(table, &function, namesakes[n]);
		if (holds)
			TRY(add_holder(go_table_name(table, function.name), strings, holders));
	}
	return NULL;
}
