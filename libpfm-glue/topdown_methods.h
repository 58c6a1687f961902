/* The vendors' ways of splitting slots. Private to libpfm-glue. */
#ifndef OPLITE_GLUE_TOPDOWN_METHODS_H
#define OPLITE_GLUE_TOPDOWN_METHODS_H

#include "libpfm-glue/topdown.h"

enum {
	MAX_METHOD_EVENTS = 8
};

struct method_event {
	const char *name;
	const char *terms; /* NULL if sysfs has an event of that name */
	enum {
		ALWAYS,
		IN_SECOND_GROUP, /* if the method is split */
		AS_CLOCK,        /* the cycles that the formulas call _$cycles */
		AS_SAMPLER       /* cycles that only TOPDOWN_READ needs */
	} role;
};

/*
 * The formulas define _$slots, _$retiring, _$bad_speculation, _$frontend_bound and _$backend_bound,
 * all in slots. Each $ becomes the name of the kind of core on a hybrid CPU, and otherwise nothing.
 * _$k scales the second group's counts to the time for which the first one ran.
 */
struct method {
	struct method_event events[MAX_METHOD_EVENTS];
	const char *formulas;
	char constants[96];      /* definitions that go before the formulas */
	bool is_split;           /* into two groups, as the counters cannot hold all at once */
	bool has_smt_contention; /* it also defines _$smt_contention */
};

/* Leaves `formulas` NULL if this kind of core has no method. */
struct error *topdown_find_method(const struct topdown_request *request, const struct pmu *core,
				  struct method *method);

#endif
