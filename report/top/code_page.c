#include "report/top/code_page.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/message.h"
#include "lib/symbols/kernel/modules.h"
#include "report/annotate/image_code.h"

enum {
	CONTEXT_LINES = 4,
	LONGEST_OWN_GAP =
		200 /* lines with no samples that are still taken for the function's own */
};

struct cached_source {
	const char *path;
	struct source_text text;
};

struct code_view {
	struct page_maker *maker;
	struct code_cache *cache;
	const struct source_search *search;
	const struct symbol *symbol;
	const char *own_file;
	VECTOR(struct spot) spots;
};

static void code_view_deinit(struct code_view *view)
{
	vector_free(&view->spots);
}

void code_cache_deinit(struct code_cache *cache)
{
	binary_close(cache->binary);
	error_free(cache->no_binary);
	error_free(cache->no_code);
	disassembly_deinit(&cache->code);
	line_lookup_deinit(&cache->source_lines);
	vector_for_each(source, &cache->sources)
		source_text_deinit(&source->text);
	vector_free(&cache->sources);
	source_proofs_deinit(&cache->proofs);
	*cache = (struct code_cache){0};
}

static struct error *remark(struct code_view *view, const char *text)
{
	struct page *page = view->maker->page;
	TRY_ALLOC(page->remark = pool_intern(&page->strings, text));
	return NULL;
}

static struct error *find_source(struct code_view *view, const char *path,
				 const struct line_lookup *lookup, const struct source_text **text)
{
	struct code_cache *cache = view->cache;
	TRY(pool_adopt(&cache->code.strings, &path));
	size_t at = 0;
	while (at < cache->sources.count && cache->sources.items[at].path != path)
		at++;
	if (at == cache->sources.count) {
		TRY(vector_push(&cache->sources, (struct cached_source){.path = path}));
		struct source_claim claim = {view->maker->location.profile,
					     view->maker->location.image, path, lookup,
					     &cache->proofs};
		TRY(source_text_read(view->search, &claim, &cache->sources.items[at].text));
	}
	*text = &cache->sources.items[at].text;
	if ((*text)->failure)
		return view->maker->page->remark
			       ? NULL
			       : remark(view,
					message_format(
						"cannot read %s (%s); --search-dirs says where it is",
						path, source_text_problem(*text))
						.text);
	if ((*text)->verdict == SOURCE_DIFFERS)
		return remark(
			view,
			message_format(
				"%s differs from the file that was compiled, so its lines may have moved",
				base_name(path))
				.text);
	if (cache->binary && (*text)->verdict != SOURCE_SAME &&
	    timespec_nanoseconds((*text)->status.st_mtim) > binary_code(cache->binary).modified)
		return remark(
			view,
			message_format(
				"%s is newer than the code that ran, so its lines may have moved",
				base_name(path))
				.text);
	return NULL;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;
	return COMPARE(a->row.key.number, b->row.key.number);
}

static struct error *read_instructions(struct code_view *view)
{
	static const string_list no_options;
	struct code_cache *cache = view->cache;
	const struct symbol *symbol = view->symbol;
	if (!view->maker->location.symbol || same_text(symbol->section, WHOLE_MODULE_SECTION))
		return error_new("no function is known at these addresses");
	if (cache->no_binary)
		return error_copy(cache->no_binary);

	uint64_t last = view->spots.items[view->spots.count - 1].row.key.number;
	struct code_range range = function_range(cache->binary, symbol, last);
	TRY(pool_adopt(&cache->code.strings, &range.start.section));
	cache->code.binary = cache->binary;
	cache->code.extra_options = &no_options;
	cache->code.demangles = view->maker->functions->shown->demangling != DEMANGLE_NONE;
	TRY(vector_push(&cache->code.ranges, range));
	TRY(disassemble(&cache->code));
	if (!cache->code.lines.count)
		return error_new("objdump showed no instructions of %s", cache->binary->path);
	vector_for_each(line, &cache->code.lines)
		TRY(vector_push(&cache->source_lines.queries,
				(struct line_query){.at = {range.start.section, line->address}}));
	return binary_find_lines(cache->binary, &cache->source_lines, &cache->code.strings);
}

static bool has_instructions(struct code_view *view)
{
	struct code_cache *cache = view->cache;
	if (!cache->no_code && !cache->code.ranges.count)
		cache->no_code = read_instructions(view);
	return !cache->no_code;
}

/* The instruction that holds a spot's address. */
static size_t instruction_of(const struct code_cache *cache, const struct spot *spot)
{
	const struct code_line *lines = cache->code.lines.items;
	uint64_t address = cache->binary->text_start + spot->row.key.number;
	size_t low = 0;
	for (size_t high = cache->code.lines.count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;
		*(lines[middle].address <= address ? &low : &high) = middle;
	}
	while (low && lines[low].is_remark)
		low--;
	return low;
}

static void add_samples(struct row *row, const struct spot *spot, struct cell whole)
{
	cell_add(&row->self, spot->row.self);
	cell_add(&row->total, spot->row.total);
	/* Recursion can put one sample at two addresses of a line. */
	if (row->total.weight > whole.weight)
		row->total = whole;
}

static struct error *add_line(struct code_view *view, const char *file,
			      const struct source_text *text, int line, bool is_heading)
{
	struct page *page = view->maker->page;
	bool has_text = line > 0 && (size_t)line <= text->lines.count;
	struct row row = {.key = {file, (uint64_t)line}, .is_heading = is_heading};
	TRY(pool_adopt(&view->maker->functions->strings, &row.key.text));
	TRY_ALLOC(row.name = has_text
				     ? text->lines.items[line - 1]
				     : pool_format(&page->strings, "%s:%d", base_name(file), line));
	TRY_ALLOC(row.beside = pool_format(&page->strings, "%d", line));
	return vector_push(&page->rows, row);
}

static struct error *list_addresses(struct code_view *view)
{
	struct page *page = view->maker->page;
	vector_for_each(spot, &view->spots) {
		struct row row = spot->row;
		TRY_ALLOC(row.beside = pool_format(&page->strings, "%" PRIx64, row.key.number));
		TRY_ALLOC(row.name = spot->file ? pool_format(&page->strings, "%s:%d",
							      base_name(spot->file), spot->line)
						: "");
		TRY(vector_push(&page->rows, row));
	}
	return remark(view, view->cache->no_code->message);
}

static struct error *list_instructions(struct code_view *view)
{
	if (!has_instructions(view))
		return list_addresses(view);
	struct page *page = view->maker->page;
	const struct code_cache *cache = view->cache;
	const struct line_query *last = NULL;
	for (size_t i = 0, next = 0; i < cache->code.lines.count; i++) {
		const struct code_line *line = &cache->code.lines.items[i];
		const struct line_query *location = &cache->source_lines.queries.items[i];
		if (location->file &&
		    (!last || location->file != last->file || location->line != last->line)) {
			const struct source_text *text;
			TRY(find_source(view, location->file, &cache->source_lines, &text));
			TRY(add_line(view, location->file, text, location->line, true));
			struct row *source = &page->rows.items[page->rows.count - 1];
			source->key = (struct row_key){"", i};
			source->name += strspn(source->name, " \t");
			last = location;
		}
		const char *text = line->is_remark ? line->text : strchr(line->text, '\t');
		struct row row = {.key.number = i, .name = text + strspn(text, "\t")};
		if (!line->is_remark)
			TRY_ALLOC(row.beside =
					  pool_format(&page->strings, "%" PRIx64, line->address));
		for (; next < view->spots.count &&
		       instruction_of(cache, &view->spots.items[next]) <= i;
		     next++)
			add_samples(&row, &view->spots.items[next], page->whole);
		TRY(vector_push(&page->rows, row));
	}
	return NULL;
}

/* The function's own file comes first, and then those of what was inlined into it. */
static int compare_lines(const void *left, const void *right, void *own_file)
{
	const struct spot *a = left, *b = right;
	int order = COMPARE(!a->file, !b->file);
	order = order ? order : COMPARE(same_text(b->file, own_file), same_text(a->file, own_file));
	order = order ? order : strcmp(or_empty(a->file), or_empty(b->file));
	return order ? order : COMPARE(a->line, b->line);
}

static struct error *add_heading(struct page *page, const char *text, uint64_t number)
{
	struct row row = {.key = {NULL, number}, .name = text, .is_heading = true};
	TRY(pool_adopt(&page->strings, &row.name));
	return vector_push(&page->rows, row);
}

/* Lists the spots of one file, from *next on, each with the lines around it. */
static struct error *list_file(struct code_view *view, size_t *next)
{
	struct page *page = view->maker->page;
	const struct spot *spots = view->spots.items;
	const char *file = spots[*next].file;
	const struct source_text *text;
	TRY(find_source(view, file, NULL, &text));
	TRY(add_heading(page, text->path, page->rows.count));
	int64_t start = same_text(file, view->own_file) ? view->symbol->line : INT64_MAX;
	int64_t length = (int64_t)text->lines.count, shown = 0;
	while (*next < view->spots.count && same_text(spots[*next].file, file)) {
		int line = spots[*next].line;
		int64_t from = (int64_t)line - CONTEXT_LINES,
			own_from = start > shown ? start : shown;
		if (own_from < from && line - own_from < LONGEST_OWN_GAP)
			from = own_from;
		if (shown && from > shown + 1 && length)
			TRY(add_heading(page, "...", page->rows.count));
		for (from = from > shown ? from : shown + 1; from < line && from <= length; from++)
			TRY(add_line(view, file, text, (int)from, false));
		TRY(add_line(view, file, text, line, false));
		for (; *next < view->spots.count && same_text(spots[*next].file, file) &&
		       spots[*next].line == line;
		     ++*next)
			add_samples(&page->rows.items[page->rows.count - 1], &spots[*next],
				    page->whole);
		bool has_more = *next < view->spots.count && same_text(spots[*next].file, file);
		int64_t end =
			has_more && spots[*next].line <= length ? spots[*next].line - 1 : length;
		for (shown = line > 0 ? line : 0;
		     shown < end && shown < (int64_t)line + CONTEXT_LINES;)
			TRY(add_line(view, file, text, (int)++shown, false));
	}
	return NULL;
}

static struct error *list_source(struct code_view *view)
{
	struct page *page = view->maker->page;
	const struct code_cache *cache = view->cache;
	bool has_lines = false;
	/* A recorder stores lines late, or not at all. */
	vector_for_each(spot, &view->spots) {
		if (!spot->file && cache->binary && cache->binary->has_lines &&
		    has_instructions(view)) {
			const struct line_query *location =
				&cache->source_lines.queries.items[instruction_of(cache, spot)];
			spot->file = location->file;
			spot->line = location->line;
		}
		has_lines |= spot->file != NULL;
	}
	if (!has_lines)
		return remark(
			view,
			cache->no_binary
				? cache->no_binary->message
				: "no source lines; build with -g, or name the debug data with --image-path");
	if (!view->own_file && cache->source_lines.queries.count)
		view->own_file = cache->source_lines.queries.items[0].file;
	vector_sort_with(&view->spots, compare_lines, view->own_file);
	size_t next = 0;
	while (next < view->spots.count && view->spots.items[next].file)
		TRY(list_file(view, &next));
	struct row rest = {.key.text = "", .name = "(no source line)"};
	for (; next < view->spots.count; next++)
		add_samples(&rest, &view->spots.items[next], page->whole);
	return rest.total.count ? vector_push(&page->rows, rest) : NULL;
}

struct error *code_page_make(struct page_maker *maker, struct code_cache *cache,
			     const struct source_search *search)
{
	const struct profile *profile = maker->location.profile;
	if (!maker->spots.count)
		return NULL;
	const struct symbol *symbol = &profile->symbols.items[maker->location.symbol];
	struct code_view view DEINIT(code_view_deinit) = {
		maker, cache, search, symbol,
		.own_file = profile->source_files.items[symbol->file].path};
	for (size_t i = 0; i < maker->spots.count; i++)
		TRY(vector_push(&view.spots, *(struct spot *)table_at(&maker->spots, i)));
	vector_sort(&view.spots, compare_addresses);
	if (cache->function != maker->request->filter.function) {
		code_cache_deinit(cache);
		cache->function = maker->request->filter.function;
		cache->no_binary = image_code_open(profile, maker->location.image,
						   &maker->feed->query->finder, &cache->binary);
	}
	return maker->request->view == VIEW_SOURCE ? list_source(&view) : list_instructions(&view);
}
