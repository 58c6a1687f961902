/* "NAME@IMAGE": which functions the user means. Both parts may hold shell wildcards. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_PATTERN_H
#define OPLITE_DAEMON_PROBES_PLAN_PATTERN_H

#include "lib/base/pool.h"
#include "lib/base/text.h"
#include "lib/base/vector.h"

struct pattern {
	const char *text; /* as typed */
	const char *name;
	const char *image; /* NULL if none is named */
};

/* Adds the patterns of "a,b". A comma inside a C++ name's brackets separates nothing. */
struct error *pattern_split(struct pool *strings, const char *text, string_list *patterns);
struct error *pattern_parse(struct pool *strings, const char *text, struct pattern *pattern);
bool pattern_has_wildcard(const struct pattern *pattern);
/* By the linker's name or the programmer's, with or without parameters; its clones match too. */
bool pattern_matches_function(const struct pattern *pattern, const char *symbol);
/* "libc" is libc.so.6 too. */
bool pattern_matches_file(const struct pattern *pattern, const char *path);

/* A copy that the compiler changed, such as parse.isra.0. */
bool symbol_is_clone(const char *symbol);
/* A stub, a label or the cold part of a function, none of which is called. */
bool symbol_is_fragment(const char *symbol);
/* Adds its name as a programmer would type it: "ns::parse", with no version, types or suffix. */
void symbol_add_short_name(const char *symbol, struct text *name);

#endif
