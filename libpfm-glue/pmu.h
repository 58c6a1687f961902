/* The PMUs that the kernel lists, and which of them counts an event on which CPU. */
#ifndef OPLITE_GLUE_PMU_H
#define OPLITE_GLUE_PMU_H

#include "libpfm-glue/event.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct pmu {
	char name[64];
	char family[64]; /* the name without a number at its end, as in uncore_imc_0 */
	uint32_t type;
	int_list cpus; /* where its events are opened; empty if anywhere */
	bool is_core;
	/* The rest is only for a core. */
	unsigned core_index;
	char model[32];    /* caps/pmu_name, which Intel's driver has */
	int max_precision; /* caps/max_precise */
};

struct pmu_list {
	const char *folder;
	VECTOR(struct pmu) pmus;
	size_t core_count; /* over 1 on a hybrid CPU */
};

/* Start from a zeroed list. The name of the folder must outlive it. */
struct error *pmu_list_read(const char *folder, struct pmu_list *list);
void pmu_list_deinit(struct pmu_list *list);
/* The kind of core that a CPU is, or NULL unless there are several kinds. */
const struct pmu *pmu_of_cpu(const struct pmu_list *list, int cpu);
/* Whether it is a core PMU of Arm's own design, PMUv3. */
bool pmu_is_arm_core(const struct pmu *pmu);
/* Whether it is one of Intel's Atom line, as E-cores are. */
bool pmu_is_atom(const struct pmu *pmu);
/* NULL for a generic event's type, and for a PMU that is not listed. */
const struct pmu *pmu_of_type(const struct pmu_list *list, uint32_t type);
/* Whether events of this type count for a whole package, and so for no task. */
bool pmu_is_package_wide(const struct pmu_list *list, uint32_t type);
/* Whether a core's counters count it, and not those of a device beside them. */
bool event_is_of_core(const struct pmu_list *list, const struct event_spec *event);
/* Whether the negotiation found that this kind of core, which may be NULL, lacks the event. */
bool event_is_absent(const struct event_spec *event, const struct pmu *core);
/* Whether this package-wide PMU is the event's own, or one of its family. */
bool pmu_counts_package_event(const struct pmu *pmu, const struct event_spec *event);
/* Points the attributes at one kind of core, or at none for NULL. False if it lacks the event. */
bool pmu_aim(const struct pmu_list *list, const struct pmu *core, const struct event_spec *event,
	     struct perf_event_attr *attr);
/* Aims a generic event at an Arm core by its architectural code. False if it has none. */
bool pmu_aim_by_code(const struct pmu *core, const struct event_spec *event,
		     struct perf_event_attr *attr);
/* Takes a generic event's PMU out of its config again. False if there was none. */
bool pmu_drop_extended_type(struct perf_event_attr *attr);
/* Like pmu_aim, for a CPU's kind of core. Also false on the wrong CPU for a package-wide PMU. */
bool pmu_aim_at_cpu(const struct pmu_list *list, int cpu, const struct event_spec *event,
		    struct perf_event_attr *attr);

#endif
