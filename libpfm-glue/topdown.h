/*
 * The top-down split of a core's pipeline slots: which events it takes on this machine, and the
 * formulas over them. Both are text, for event_list_parse and metric_set_parse.
 */
#ifndef OPLITE_GLUE_TOPDOWN_H
#define OPLITE_GLUE_TOPDOWN_H

#include "lib/base/machine.h"
#include "lib/base/text.h"
#include "libpfm-glue/pmu.h"

enum topdown_use {
	TOPDOWN_COUNT,
	TOPDOWN_SAMPLE, /* each event takes samples of its own */
	TOPDOWN_READ    /* cycles take the samples, and each sample reads the other events */
};

/* The machine is described here so that tests can make one up. */
struct topdown_request {
	const struct pmu_list *pmus;
	struct cpu_info cpu;
	const char *cpu_folder; /* which has an Arm CPU's cpuN/regs/identification/midr_el1 */
	bool has_watchdog, may_count_siblings;

	enum topdown_use use;
	const struct pmu *only; /* one kind of core, or NULL for all */
	bool shows_kinds;       /* a hybrid CPU also gets a split for each kind of core */
	bool lends_cycles;      /* its cycles event may serve as the profile's own */
	const char *modifiers;  /* such as "u"; may be NULL */
};

/* A zeroed one is empty. */
struct topdown_plan {
	struct text events;
	/*
	 * They define retiring, bad_speculation, frontend_bound, backend_bound and on AMD
	 * smt_contention, in percent. With one kind of core, _retiring and so on are in slots.
	 */
	struct text formulas;
	bool has_lent_cycles; /* one of the events is called "cycles" */
};

struct topdown_request topdown_request_here(const struct pmu_list *pmus, enum topdown_use use);
/* The error says which hardware or setting it takes. */
struct error *topdown_plan(const struct topdown_request *request, struct topdown_plan *plan);
void topdown_plan_deinit(struct topdown_plan *plan);

#endif
