/* The expressions of --arg, --if and --sum, as they are typed. They have no types yet. */
#ifndef OPLITE_DAEMON_PROBES_PLAN_EXPRESSION_H
#define OPLITE_DAEMON_PROBES_PLAN_EXPRESSION_H

#include "lib/base/pool.h"
#include "lib/cli/group_keys.h"
#include "lib/symbols/calls/data_type.h"

enum {
	MAX_STEPS = 10,
	MAX_SUMS = 4,
	MAX_COMPARISONS = 8,
	MAX_EXPRESSIONS = MAX_CALL_LABELS + MAX_SUMS + MAX_COMPARISONS,
	TEXT_BYTES = 64 /* that are read of a string */
};

enum expression_use {
	USE_LABEL,
	USE_SUM,
	USE_CONDITION
};

enum comparison {
	IS_EQUAL,
	IS_UNEQUAL,
	IS_AT_MOST,
	IS_AT_LEAST,
	IS_LESS,
	IS_MORE,
	SHARES_BITS
};

struct cast {
	const char *name;
	enum value_kind kind;
	uint8_t size; /* 0 for that of a word */
	bool is_text;
};

struct expression {
	enum expression_use use;
	const char *text; /* without its comparison */
	const char *key;  /* of the label or the sum, in the profile */
	const struct cast *cast;
	const char *root; /* a parameter, argN or retval */
	struct step {
		const char *member; /* NULL for an index */
		uint64_t index;
	} steps[MAX_STEPS];
	size_t step_count;

	/* A condition is a run of comparisons, in which && binds more tightly than ||. */
	enum comparison comparison;
	const char *string; /* to compare with; NULL for the number */
	uint64_t number;
	bool is_negative;
	bool ends_term, ends_condition; /* no && follows; nor does || */
};

struct expressions {
	struct expression items[MAX_EXPRESSIONS];
	size_t count;
	bool uses_result, has_condition;
};

/* Adds the value of one option. */
struct error *expressions_parse(struct expressions *all, struct pool *strings,
				enum expression_use use, const char *text);
/* Checks --by against the labels. If it was not given, it becomes all of them. */
struct error *expressions_complete_by(const struct expressions *all, struct pool *strings,
				      const char **by);
const char *expression_option(const struct expression *expression);

static inline bool expression_is_result(const struct expression *expression)
{
	return !strcmp(expression->root, "retval");
}

#endif
