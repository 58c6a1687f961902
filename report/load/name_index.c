/*
 * A plain name fits a function only if it is a run of whole words in one of the function's own
 * names. So each such run is hashed, a byte at a time, and only the names with that hash are tried.
 */
#include "report/load/name_index.h"

#include <ctype.h>

#include "report/load/function_names.h"

enum {
	SHORT_LIST = 16
};
#define EMPTY_HASH 0xcbf29ce484222325

struct hashed_name {
	uint64_t key;
	uint32_t first; /* as name_index.next */
};

struct search {
	const struct name_index *index;
	const string_list *names;
	const struct symbol *symbol;
	bool *fits;
	bool is_found;
};

/* FNV-1a */
static uint64_t hash_on(uint64_t hash, char byte)
{
	return (hash ^ (unsigned char)byte) * 0x100000001b3;
}

struct error *name_index_make(struct name_index *index, const string_list *names)
{
	if (names->count <= SHORT_LIST)
		return NULL;
	index->hashes = TABLE_OF(struct hashed_name);
	TRY(vector_extend_to(&index->next, names->count));
	for (uint32_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		if (!*name || is_name_pattern(name)) {
			TRY(vector_push(&index->patterns, i));
			continue;
		}
		uint64_t hash = EMPTY_HASH;
		size_t length = 0;
		while (name[length])
			hash = hash_on(hash, name[length++]);
		index->longest = length > index->longest ? length : index->longest;
		struct hashed_name *entry = table_upsert(&index->hashes, &hash, NULL);
		TRY_ALLOC(entry);
		index->next.items[i] = entry->first;
		entry->first = i + 1;
	}
	return NULL;
}

void name_index_deinit(struct name_index *index)
{
	table_deinit(&index->hashes);
	vector_free(&index->next);
	vector_free(&index->patterns);
}

static void try_name(struct search *search, size_t position)
{
	if ((search->is_found && !search->fits) ||
	    !symbol_is_called(search->symbol, search->names->items[position]))
		return;
	search->is_found = true;
	if (search->fits)
		search->fits[position] = true;
}

static bool is_in_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

/* No name begins among a function's parameters. */
static void try_runs_of_words(struct search *search, const char *text)
{
	const struct name_index *index = search->index;
	for (size_t start = 0, head = text ? strcspn(text, "(") + 1 : 0; start < head; start++) {
		if (start && is_in_word(text[start - 1]))
			continue;
		uint64_t hash = EMPTY_HASH;
		for (size_t end = start; text[end] && end - start < index->longest;) {
			hash = hash_on(hash, text[end++]);
			const struct hashed_name *entry =
				is_in_word(text[end]) ? NULL : table_find(&index->hashes, &hash);
			for (uint32_t next = entry ? entry->first : 0; next;
			     next = index->next.items[next - 1])
				try_name(search, next - 1);
		}
	}
}

bool name_index_match(const struct name_index *index, const string_list *names,
		      const struct symbol *symbol, bool *fits)
{
	struct search search = {index, names, symbol, fits, false};
	if (!index->next.count || !names->count) {
		for (size_t i = 0; i < names->count; i++)
			try_name(&search, i);
		return search.is_found;
	}
	try_runs_of_words(&search, symbol->name);
	try_runs_of_words(&search, symbol->demangled);
	try_runs_of_words(&search, symbol->aliases);
	vector_for_each(position, &index->patterns)
		try_name(&search, *position);
	return search.is_found;
}
