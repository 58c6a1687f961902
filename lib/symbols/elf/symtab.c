#include "lib/symbols/elf/symtab.h"

#include "lib/base/radix.h"

/* A module's addresses are kept as section number and offset in one word. */
enum {
	SECTION_SHIFT = 32
};
/* How far back to look for a function that encloses smaller ones. */
enum {
	MAX_NESTED = 16
};
enum {
	MAX_NAME_LENGTH = 1 << 16,
	MAX_SECTIONS = 1 << 14,
	MAX_ALIAS_TEXT = 4096
};

void symtab_deinit(struct symtab *table)
{
	pool_deinit(&table->names);
	vector_free(&table->sections);
	vector_free(&table->entries);
	table->extents = (struct extent_source){0};
}

static bool find_section_base(const struct symtab *table, const char *section, uint64_t *base)
{
	*base = 0;
	for (size_t i = table->sections.count; section && i; i--) {
		if (!strcmp(table->sections.items[i - 1], section)) {
			*base = (uint64_t)i << SECTION_SHIFT;
			return true;
		}
	}
	return !section;
}

struct error *symtab_add(struct symtab *table, const struct symtab_input *symbol)
{
	if (table->name_limit && table->name_bytes > table->name_limit)
		return NULL;
	size_t length = strnlen(symbol->name, MAX_NAME_LENGTH);
	table->name_bytes += length;
	uint64_t base;
	if (!find_section_base(table, symbol->at.section, &base)) {
		if (table->sections.count == MAX_SECTIONS)
			return NULL;
		const char *section = symbol->at.section;
		TRY(pool_adopt(&table->names, &section));
		TRY(vector_push(&table->sections, section));
		base = (uint64_t)table->sections.count << SECTION_SHIFT;
	}
	uint64_t start = symbol->at.address;
	uint64_t end = symbol->size ? start + symbol->size : symbol->limit ? symbol->limit : start;
	if (end < start || (base && end >> SECTION_SHIFT))
		return NULL;
	struct symtab_entry entry = {
		.start = base + start,
		.end = base + end,
		.name = pool_copy(&table->names, symbol->name, length),
		.binding = symbol->binding,
		.sized = symbol->size != 0,
	};
	TRY_ALLOC(entry.name);
	return vector_push(&table->entries, entry);
}

struct unwind_neighbours symtab_unwind_neighbours(const struct symtab *table, uint64_t address)
{
	return table->extents.find ? table->extents.find(table->extents.context, address)
				   : (struct unwind_neighbours){.next_start = UINT64_MAX};
}

/* The kernel's linker script labels the ends of its regions; those are no one's name. */
static bool is_marker(const char *name)
{
	return ends_with(name, "_text_start") || ends_with(name, "_text_end") ||
	       !strcmp(name, "_text") || !strcmp(name, "_stext");
}

/* Of several names for one address, the one that a programmer would have called. */
static int compare_names(const struct symtab_entry *a, const struct symtab_entry *b)
{
	int order = COMPARE(b->sized, a->sized);
	order = order ? order : COMPARE(is_marker(a->name), is_marker(b->name));
	order = order ? order : COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ? order : COMPARE(a->binding, b->binding);
	order = order ? order : COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
	order = order ? order : COMPARE(!strstr(a->name, "@@"), !strstr(b->name, "@@"));
	return order ? order : strcmp(a->name, b->name);
}

static int compare_entries(const void *left, const void *right)
{
	const struct symtab_entry *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : compare_names(a, b);
}

static void drop_inner_labels(struct symtab *table)
{
	size_t kept = 0;
	struct address_range function = {0};
	vector_for_each(entry, &table->entries) {
		if (entry->sized && entry->end > function.end)
			function = (struct address_range){entry->start, entry->end};
		if (entry->sized || entry->start == function.start || entry->start >= function.end)
			table->entries.items[kept++] = *entry;
	}
	table->entries.count = kept;
}

static void bound_unsized(struct symtab *table, struct symtab_entry *entry, uint64_t next_symbol)
{
	struct unwind_neighbours around = symtab_unwind_neighbours(table, entry->start);
	if (around.last.end > entry->start && around.last.start == entry->start)
		entry->end = around.last.end;
	else if (around.next_start < entry->end)
		entry->end = around.next_start;
	if (entry->end > next_symbol)
		entry->end = next_symbol;
}

struct error *symtab_sort(struct symtab *table)
{
	TRY_ALLOC(radix_sort_vector(&table->entries, start));
	struct symtab_entry *entries = table->entries.items;
	for (size_t first = 0, end = 0; first < table->entries.count; first = end) {
		while (end < table->entries.count && entries[end].start == entries[first].start)
			end++;
		if (end - first > 1)
			qsort(entries + first, end - first, sizeof(*entries), compare_entries);
	}
	return NULL;
}

struct error *symtab_finish(struct symtab *table)
{
	TRY(symtab_sort(table));
	drop_inner_labels(table);
	uint64_t next_symbol = UINT64_MAX;
	for (size_t i = table->entries.count; i--;) {
		struct symtab_entry *entry = &table->entries.items[i];
		if (!entry->sized)
			bound_unsized(table, entry, next_symbol);
		if (i && entry[-1].start != entry->start)
			next_symbol = entry->start;
	}
	return NULL;
}

/* Of the first `count` entries, the preferred one among those at the highest address. */
static const struct symtab_entry *last_preferred(const struct symtab *table, size_t count)
{
	if (!count)
		return NULL;
	const struct symtab_entry *last = &table->entries.items[count - 1];
	if (count == 1 || last[-1].start != last->start)
		return last;
	size_t below =
		last->start ? vector_count_up_to(&table->entries, start, last->start - 1) : 0;
	return &table->entries.items[below];
}

/* Code with no symbol is bounded by its unwind data, or else by its neighbours. */
static bool find_unnamed(const struct symtab *table, uint64_t key, uint64_t last_end,
			 struct address_range *gap, bool *is_function)
{
	size_t symbols = vector_count_up_to(&table->entries, start, key);
	struct unwind_neighbours around = symtab_unwind_neighbours(table, key);
	*gap = (struct address_range){last_end, UINT64_MAX};
	if (symbols < table->entries.count)
		gap->end = table->entries.items[symbols].start;
	if (around.next_start < gap->end)
		gap->end = around.next_start;
	if (around.last.start) {
		struct address_range range = around.last;
		*is_function = key < range.end;
		uint64_t start = key < range.end ? range.start : range.end;
		gap->start = start > gap->start ? start : gap->start;
		if (key < range.end && range.end < gap->end)
			gap->end = range.end;
	}
	return gap->start != 0;
}

bool symtab_find(const struct symtab *table, struct code_address at, struct symtab_match *match)
{
	uint64_t base;
	if (!find_section_base(table, at.section, &base) || (base && at.address >> SECTION_SHIFT))
		return false;
	uint64_t key = base + at.address;
	const struct symtab_entry *entry =
		last_preferred(table, vector_count_up_to(&table->entries, start, key));
	uint64_t last_end = 0;
	for (int tries = 0; entry && entry->start >= base && tries < MAX_NESTED; tries++) {
		if (key < entry->end) {
			*match = (struct symtab_match){entry->start - base,
						       entry->end - entry->start, entry->name,
						       entry, false};
			return true;
		}
		last_end = entry->end > last_end ? entry->end : last_end;
		entry = last_preferred(table, (size_t)(entry - table->entries.items));
	}
	struct address_range gap;
	bool is_function = false;
	if (!find_unnamed(table, key, last_end, &gap, &is_function) || gap.start < base)
		return false;
	bool bounded = gap.end != UINT64_MAX && (!base || !((gap.end - base) >> SECTION_SHIFT));
	*match = (struct symtab_match){gap.start - base, bounded ? gap.end - gap.start : 0, NULL,
				       NULL, !is_function};
	return true;
}

struct code_address symtab_entry_address(const struct symtab *table,
					 const struct symtab_entry *entry)
{
	if (!table->sections.count)
		return (struct code_address){NULL, entry->start};
	return (struct code_address){table->sections.items[(entry->start >> SECTION_SHIFT) - 1],
				     (uint32_t)entry->start};
}

void symtab_add_aliases(const struct symtab *table, const struct symtab_match *match,
			struct text *aliases)
{
	if (!match->entry)
		return;
	const struct symtab_entry *end = table->entries.items + table->entries.count;
	for (const struct symtab_entry *other = match->entry + 1;
	     other < end && other->start == match->entry->start && aliases->length < MAX_ALIAS_TEXT;
	     other++) {
		if (strcmp(other->name, other[-1].name) != 0 &&
		    strcmp(other->name, match->name) != 0 && !is_marker(other->name))
			text_add_item(aliases, " ", other->name);
	}
}
