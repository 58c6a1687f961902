/* Why a function cannot be probed, and the nearest thing that can. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_ADVICE_H
#define OPLITE_DAEMON_PROBES_PLAN_ADVICE_H

#include "daemon/probes/plan/scope.h"

MAKES_ERROR struct error *explain_no_match(struct scope *scope, const struct pattern *pattern,
					   const image_list *images);
/* Refuses, before any search, what other tools would take: an offset, a line or a tracepoint. */
struct error *check_pattern_form(const struct pattern *pattern);
struct error *explain_offset(const char *function, size_t length);
/* Adds "a, b and c", in the form in which they are typed. */
void add_function_names(const string_list *symbols, struct text *text);

/* The functions in ftrace's available_filter_functions. A zeroed one has not been read. */
struct traceable {
	struct text list;
	struct table names;
};

struct error *traceable_read(struct traceable *traceable);
void traceable_deinit(struct traceable *traceable);
/* True also if the kernel does not say. */
bool traceable_has(const struct traceable *traceable, const char *name);
/* Adds "; try a, b", if some are near. */
void traceable_suggest(const struct traceable *traceable, const char *name, struct text *text);

#endif
