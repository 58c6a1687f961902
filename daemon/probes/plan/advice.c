#include "daemon/probes/plan/advice.h"

#include "lib/base/parse.h"
#include "lib/cli/suggest.h"
#include "lib/tracefs/tracepoint.h"

enum {
	MAX_LISTED = 5
};

void add_function_names(const string_list *symbols, struct text *text)
{
	size_t shown = symbols->count < MAX_LISTED ? symbols->count : MAX_LISTED;
	for (size_t i = 0; i < shown; i++) {
		struct text name DEINIT(text_deinit) = {0};
		symbol_add_short_name(symbols->items[i], &name);
		text_add(text, "%s%s",
			 !i                        ? ""
			 : i + 1 == symbols->count ? " and "
						   : ", ",
			 text_string(&name));
	}
	if (shown < symbols->count)
		text_add(text, " and more");
}

static struct error *suggest_names(struct scope *scope, const struct pattern *pattern,
				   const image_list *images, struct text *text)
{
	struct suggestions nearest = {.typed = pattern->name};
	struct pool names DEINIT(pool_deinit) = {0};
	vector_for_each(image, images) {
		const struct symtab *symbols;
		TRY(scope_symbols(scope, *image, &symbols));
		vector_for_each(entry, &symbols->entries) {
			struct text name DEINIT(text_deinit) = {0};
			if (symbol_is_fragment(entry->name))
				continue;
			symbol_add_short_name(entry->name, &name);
			const char *kept = pool_copy(&names, text_string(&name), name.length);
			TRY_ALLOC(kept);
			suggestions_consider(&nearest, kept, name.length);
		}
	}
	suggestions_add_to(&nearest, text);
	return NULL;
}

/* A library that was not named is not searched: its debug data can be far larger than the
 * program's. */
static struct error *find_inlined(struct scope *scope, const struct pattern *pattern,
				  const image_list *images, string_list *holders)
{
	const char *last_part = strrchr(pattern->name, ':');
	vector_for_each(each, images) {
		struct scope_image *image = *each;
		if (holders->count ||
		    (images->count > 1 && !image->is_program && image->kind != IMAGE_KERNEL))
			continue;
		TRY(scope_open_debug_info(scope, image));
		TRY(function_inlined_anywhere(image->info,
					      last_part ? last_part + 1 : pattern->name, holders));
	}
	return NULL;
}

static bool is_in_kernel(struct scope *scope, const struct pattern *pattern)
{
	error_free(scope_add_kernel(scope));
	vector_for_each(entry, &scope->kallsyms.core.entries) {
		if (!strcmp(entry->name, pattern->name))
			return true;
	}
	vector_for_each(symbol, &scope->kallsyms.module_symbols) {
		if (!strcmp(symbol->name, pattern->name))
			return true;
	}
	return false;
}

static void add_other_causes(const struct pattern *pattern, const struct scope_image *first,
			     struct text *text)
{
	if (first->kind == IMAGE_FILE && first->binary->names != BINARY_SYMBOL_TABLE)
		text_add(text,
			 "; %s is stripped, so install its debug symbols or give --image-path",
			 first->name);
	else if (first->binary && !first->binary->has_lines)
		text_add(text, "; it may have been inlined, which only debug data would show");
	if (!pattern->image && first->kind == IMAGE_FILE)
		text_add(text, "; for a child's program or a library opened later, write '%s@FILE'",
			 pattern->name);
}

static struct error *describe_no_match(struct scope *scope, const struct pattern *pattern,
				       const image_list *images, struct text *text)
{
	if (starts_with(pattern->name, "0x")) {
		text_add(
			text,
			"no function starts at %s in %s; give the address that a report shows, or a function's name",
			pattern->name, images->items[0]->name);
		return NULL;
	}
	string_list holders CLEANUP_VECTOR = {0};
	if (!pattern_has_wildcard(pattern))
		TRY(find_inlined(scope, pattern, images, &holders));
	if (holders.count) {
		text_add(text, "%s has no code of its own, as it is inlined into ", pattern->name);
		add_function_names(&holders, text);
		if (images->items[0]->traits.is_go)
			text_add(text, "; to count its calls, mark it //go:noinline");
		else
			text_add(
				text,
				"; time %s with --lines, or build it with __attribute__((noinline))",
				holders.count == 1 ? "that" : "one of those");
		return NULL;
	}
	const struct scope_image *first = images->items[0];
	text_add(text, "no function %s %s in %s%s",
		 pattern_has_wildcard(pattern) ? "matches" : "is called", pattern->name,
		 first->kind == IMAGE_KERNEL ? "the kernel" : first->name,
		 images->count == 1 || pattern->image ? ""
		 : first->kind == IMAGE_KERNEL        ? " or its modules"
						      : " or its libraries");
	if (first->kind != IMAGE_KERNEL && is_in_kernel(scope, pattern)) {
		text_add(text, "; the kernel has one: write %s@kernel", pattern->name);
		return NULL;
	}
	struct text names DEINIT(text_deinit) = {0};
	TRY(suggest_names(scope, pattern, images, &names));
	if (names.length)
		text_add(text, "; the nearest: %s", names.data);
	add_other_causes(pattern, first, text);
	return text_check(text);
}

struct error *explain_offset(const char *function, size_t length)
{
	return error_new(
		"a probe goes at a function's start, and not at an offset; write %.*s, with --lines for the places inside it",
		(int)length, function);
}

struct error *check_pattern_form(const struct pattern *pattern)
{
	static const char word[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-*";
	const char *name = pattern->name, *plus = strrchr(name, '+'), *colon = strchr(name, ':');
	uint64_t number;
	if (plus && plus > name && parse_unsigned(plus + 1, &number))
		return explain_offset(name, (size_t)(plus - name));
	if (colon && parse_unsigned(colon + 1, &number))
		return error_new(
			"%s is a line, and not a function; name its function, with --lines", name);
	/*
	 * One colon suggests a tracepoint. C++ and Rust names have two, and Go's begin "go:" or
	 * "type:".
	 */
	if (colon && colon > name && colon == name + strspn(name, word) && colon[1] &&
	    !colon[1 + strspn(colon + 1, word)] && !starts_with(name, "go:") &&
	    !starts_with(name, "type:"))
		return error_new(
			"%s has the form of a tracepoint, and not of a function; count it with '%s -e %s', or see where it fires with '%s -g -e %s'",
			name, OCOUNT, name, OPERF, name);
	return NULL;
}

struct error *explain_no_match(struct scope *scope, const struct pattern *pattern,
			       const image_list *images)
{
	struct text text DEINIT(text_deinit) = {0};
	TRY(describe_no_match(scope, pattern, images, &text));
	return error_new("%s", text_string(&text));
}

struct traceable_name {
	uint64_t key; /* its hash */
	const char *name;
};

struct error *traceable_read(struct traceable *traceable)
{
	traceable->names = TABLE_OF(struct traceable_name);
	int tracefs CLEANUP(close) = -1;
	struct error *unreadable CLEANUP(error_free) = tracefs_open(&tracefs);
	if (!unreadable)
		unreadable = read_file(tracefs_path(tracefs, "available_filter_functions").text,
				       &traceable->list);
	for (char *rest = unreadable ? NULL : traceable->list.data, *line;
	     (line = strsep(&rest, "\n"));) {
		line[strcspn(line, " ")] = '\0';
		struct traceable_name *entry = table_upsert(
			&traceable->names, &(uint64_t){hash_bytes(0, line, strlen(line))}, NULL);
		TRY_ALLOC(entry);
		entry->name = line;
	}
	return NULL;
}

void traceable_deinit(struct traceable *traceable)
{
	text_deinit(&traceable->list);
	table_deinit(&traceable->names);
}

bool traceable_has(const struct traceable *traceable, const char *name)
{
	return !traceable->list.length ||
	       table_find(&traceable->names, &(uint64_t){hash_bytes(0, name, strlen(name))});
}

void traceable_suggest(const struct traceable *traceable, const char *name, struct text *text)
{
	/* A function that kprobes refuse, such as __foo, often has a wrapper that they accept. */
	struct suggestions nearest = {.typed = name + strspn(name, "_")};
	for (size_t i = 0; i < traceable->names.count; i++) {
		const struct traceable_name *entry = table_at(&traceable->names, i);
		if (strcmp(entry->name, name) != 0)
			suggestions_consider(&nearest, entry->name, strlen(entry->name));
	}
	if (nearest.best[0].name)
		text_add(text, "; try ");
	suggestions_add_to(&nearest, text);
}
