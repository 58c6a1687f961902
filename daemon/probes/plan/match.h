/* The functions that a pattern means, or why there are none. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_MATCH_H
#define OPLITE_DAEMON_PROBES_PLAN_MATCH_H

#include "daemon/probes/plan/scope.h"

struct match {
	struct match_key {
		struct scope_image *image;
		struct code_address at; /* as its image's symbols have it */
	} key;
	const char *name;
	uint64_t size;
	bool is_named; /* in full, and not by a wildcard */
};

typedef VECTOR(struct match) match_list;

#define NO_MATCHES TABLE_OF(struct match)

/* Adds those that are not there yet, under any name. It is an error if the pattern means none. */
struct error *match_pattern(struct scope *scope, const struct pattern *pattern,
			    struct table *matches, string_list *notes);
/* A resolver is run only in a library that we have loaded ourselves, such as libc; else 0. */
uint64_t resolve_ifunc_here(const struct scope_image *image, const char *name);

#endif
