#include "report/load/function_names.h"

#include <fnmatch.h>

#include "lib/base/text.h"

static bool is_word_of(const char *words, const char *word)
{
	size_t length = strlen(word);
	for (const char *at = words; at && (at = strstr(at, word)); at++) {
		if ((at == words || at[-1] == ' ') && strchr(" @", at[length]))
			return true;
	}
	return false;
}

/* With or without its return type, its template arguments and its parameters. */
static bool is_shown_as(const char *shown, const char *name)
{
	size_t length = strlen(name), head = strcspn(shown, "(");
	for (const char *at = shown; (at = strstr(at, name)) && at <= shown + head; at++) {
		/* Node's "JS:*name file:line" has a mark for each tier, or none once folded. */
		bool is_script = starts_with(shown, "JS:") && at > shown &&
				 (strchr("*~^+'", at[-1]) || at == shown + strlen("JS:"));
		if (is_script && at[length] == ' ')
			return true;
		/* Python's "py::name:file". */
		if (starts_with(shown, "py::") && at == shown + strlen("py::") && at[length] == ':')
			return true;
		bool follows_type = at - shown >= 2 && at[-1] == ' ' && at[-2] != ',';
		if ((at == shown || follows_type) && strchr("(<[", at[length]))
			return true;
	}
	return false;
}

/* The stars of f(char*), operator* and JS:*f belong to those names. */
bool is_name_pattern(const char *name)
{
	return strpbrk(name, "*?") && !strpbrk(name, "(<") && !strstr(name, "operator") &&
	       !starts_with(name, "JS:");
}

bool symbol_is_called(const struct symbol *symbol, const char *name)
{
	size_t length = strlen(name);
	bool is_own = symbol->name && starts_with(symbol->name, name) &&
		      (!symbol->name[length] ||
		       (symbol->name[length] == '@' && !ends_with(symbol->name, "@plt")));
	const char *shown = or_empty(symbol_readable_name(symbol));
	if (symbol->name && is_name_pattern(name))
		return !fnmatch(name, symbol->name, FNM_NOESCAPE) ||
		       !fnmatch(name, shown, FNM_NOESCAPE);
	return is_own || is_shown_as(shown, name) || is_word_of(symbol->aliases, name);
}
