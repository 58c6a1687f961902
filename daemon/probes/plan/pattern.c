#include "daemon/probes/plan/pattern.h"

#include <fnmatch.h>

#include "lib/base/file.h"
#include "lib/symbols/elf/demangle.h"

struct error *pattern_split(struct pool *strings, const char *text, string_list *patterns)
{
	size_t before = patterns->count;
	int depth = 0;
	for (const char *start = text, *at = text;; at++) {
		depth += (*at == '(' || *at == '<') - (depth && (*at == ')' || *at == '>'));
		if (*at && (*at != ',' || depth))
			continue;
		char *item = pool_copy(strings, start, (size_t)(at - start));
		TRY_ALLOC(item);
		if (*(item = trim(item)))
			TRY(vector_push(patterns, item));
		if (!*at)
			return patterns->count > before ? NULL
							: error_new("it needs a function's name");
		start = at + 1;
	}
}

struct error *pattern_parse(struct pool *strings, const char *text, struct pattern *pattern)
{
	char *name = pool_copy(strings, text, strlen(text));
	TRY_ALLOC(name);
	char *image = strchr(name, '@');
	if (image)
		*image++ = '\0';
	/* As the reports name a stripped function: "libz.so.1+0x5a20". */
	char *offset = image ? NULL : strstr(name, "+0x");
	if (offset) {
		*offset = '\0';
		image = name;
		name = offset + 1;
	}
	*pattern = (struct pattern){text, trim(name), image ? trim(image) : NULL};
	if (!*pattern->name || (image && !*pattern->image))
		return error_new(
			"'%s' is not NAME or NAME@IMAGE; for every function of an image, write '*@IMAGE'",
			text);
	return NULL;
}

bool pattern_has_wildcard(const struct pattern *pattern)
{
	return strpbrk(pattern->name, "*?[") && !strpbrk(pattern->name, "(<");
}

static size_t length_before_suffix(const char *symbol)
{
	static const char *const suffixes[] = {".isra.",   ".constprop.",   ".part.",
					       ".llvm.",   ".lto_priv.",    ".localalias",
					       ".__uniq.", ".specialized.", "@"};
	size_t length = strlen(symbol);
	for (size_t i = 0; strpbrk(symbol, ".@") && i < ARRAY_LENGTH(suffixes); i++) {
		const char *found = strstr(symbol, suffixes[i]);
		if (found && (size_t)(found - symbol) < length)
			length = (size_t)(found - symbol);
	}
	return length;
}

bool symbol_is_clone(const char *symbol)
{
	return strstr(symbol, ".isra.") || strstr(symbol, ".constprop.") ||
	       strstr(symbol, ".part.") || strstr(symbol, ".specialized.");
}

bool symbol_is_fragment(const char *symbol)
{
	return ends_with(symbol, ".cold") || strstr(symbol, ".cold.") ||
	       ends_with(symbol, "@plt") || starts_with(symbol, "__pfx_") ||
	       starts_with(symbol, "__cfi_");
}

void symbol_add_short_name(const char *symbol, struct text *name)
{
	struct text bare DEINIT(text_deinit) = {0}, readable DEINIT(text_deinit) = {0};
	text_add_bytes(&bare, symbol, length_before_suffix(symbol));
	if (demangle(text_string(&bare), &readable))
		bare_cpp_name(readable.data, name);
	else
		text_add(name, "%s", text_string(&bare));
}

static bool matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, FNM_NOESCAPE);
}

/* Whatever the spaces, and with or without the type of its result and its parameters. */
static bool is_spelled_in(const char *typed, const char *readable)
{
	for (const char *start = readable; start && *start; start = strchr(start + 1, ' ')) {
		const char *wanted = typed, *at = start;
		while (*(wanted += strspn(wanted, " ")) && *(at += strspn(at, " ")) == *wanted) {
			wanted++;
			at++;
		}
		bool is_in_brackets =
			memchr(readable, '<', (size_t)(start - readable)) && start[-1] == ',';
		if (memchr(readable, '(', (size_t)(start - readable)))
			break;
		if (!*wanted && !is_in_brackets &&
		    (!*at || *at == '(' || starts_with(at, " const")))
			return true;
	}
	return false;
}

bool pattern_matches_function(const struct pattern *pattern, const char *symbol)
{
	if (matches(pattern->name, symbol))
		return true;
	if (!starts_with(symbol, "_Z") && !starts_with(symbol, "_R") && !strpbrk(symbol, ".@"))
		return false;
	struct text name DEINIT(text_deinit) = {0}, readable DEINIT(text_deinit) = {0};
	symbol_add_short_name(symbol, &name);
	return matches(pattern->name, text_string(&name)) ||
	       (demangle(symbol, &readable) && is_spelled_in(pattern->name, readable.data));
}

bool pattern_matches_file(const struct pattern *pattern, const char *path)
{
	static const char *const endings[] = {"", ".so", ".so.*", ".[0-9]*", "-[0-9]*.so"};
	for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
		if (matches(path_format("%s%s", pattern->image, endings[i]).text, base_name(path)))
			return true;
	}
	return false;
}
