/* --hide-runtime: takes the frames of interpreters and virtual machines out of the stacks. */
#ifndef OPLITE_REPORT_LOAD_HIDE_RUNTIME_H
#define OPLITE_REPORT_LOAD_HIDE_RUNTIME_H

#include "lib/store/read/profile.h"

/* What was found of the runtimes. */
struct runtime_findings {
	bool has_functions;  /* of some language */
	const char *unnamed; /* a language whose runtime ran, with no function named; or NULL */
};

/*
 * `moved` is as expand_inlines or hide_kernel leaves it, or empty, and gets the new stack of each
 * stored one. Rows are only added, so the old stacks stay valid. With `moves_timings`, each timing
 * gets its new stack at once, which still ends in the probed function.
 */
struct error *hide_runtime(struct profile *profile, id_list *moved, bool moves_timings,
			   struct runtime_findings *findings);
/* Whether any frame is JIT code, without which no function of a language can have a name. */
bool profile_has_jit_code(const struct profile *profile);

#endif
