/* The sources of event names. Private to libpfm-glue. */
#ifndef OPLITE_GLUE_NAMES_H
#define OPLITE_GLUE_NAMES_H

#include "lib/base/text.h"
#include "libpfm-glue/catalog.h"
#include "libpfm-glue/pmu.h"

/* The fastest events interrupt the CPU faster than it can answer below these periods. */
enum {
	MIN_CYCLES_PERIOD = 6000,
	MIN_HARDWARE_PERIOD = 500
};

/* What follows a name and belongs to it. */
struct event_masks {
	bool has_number;
	uint64_t number;
	string_list words; /* named masks, and libpfm4's modifiers such as c=2 */
};

/* Each `find` gives false, and leaves the event alone, if the name is not one of its own. */

/* generic.c: perf's names and rNNNN, which the kernel understands with no table of ours. */
bool generic_find(struct pool *strings, const char *name, struct event_spec *event);
struct error *generic_list(struct catalog *catalog);

/* aliases.c: OProfile's common names. */
bool alias_exists(const char *name);
/* Whether it is a name for cycles or instructions. */
bool alias_is_basic(const char *name);
struct error *alias_encode(struct pool *strings, const char *name, struct event_spec *event);
/* The mask that OProfile's users write after this name, whatever the CPU. */
bool alias_has_usual_mask(const char *name, uint64_t mask);
struct error *alias_list(struct catalog *catalog);
/* Marks the CPU's own names for cycles and instructions as what they are. */
void alias_recognise(struct event_spec *event);

/* pfm.c: libpfm4's tables. */
enum cpu_family {
	FAMILY_INTEL,
	FAMILY_AMD,
	FAMILY_ARM,
	FAMILY_UNKNOWN
};
enum cpu_family pfm_cpu_family(void);
/* Whether libpfm4 takes the CPU for Silvermont or Knights Landing; or for a later Atom. */
bool pfm_cpu_is_early_atom(void);
bool pfm_cpu_is_atom(void);
bool pfm_knows(const char *name);
bool pfm_has_mask(const char *name, const char *mask);
struct error *pfm_encode(struct pool *strings, const char *name, const struct event_masks *masks,
			 struct event_spec *event);
struct error *pfm_list(struct catalog *catalog);

/* sysfs_event.c: PMU/TERMS/, or a bare name if `pmu` is NULL. Terms may set the rate too. */
struct error *sysfs_encode(const struct pmu_list *pmus, struct pool *strings, const char *pmu,
			   const char *terms, struct event_spec *event);
/* sysfs_names.c */
bool sysfs_knows(const char *name);
struct error *sysfs_list(struct catalog *catalog);

/* breakpoint.c: takes ADDRESS[/LENGTH][:rwx] off the text that follows "mem:". */
struct error *breakpoint_encode(struct pool *strings, char **text, struct event_spec *event);

/* resolve.c: tries them all. */
bool event_name_is_known(const char *name);
/* The name to resolve, or NULL if there is no such event. */
const char *event_name_find(struct pool *strings, const char *typed,
			    const struct event_masks *masks);
MAKES_ERROR struct error *event_name_explain_unknown(const char *typed);
struct error *event_resolve(struct pool *strings, const char *name, const struct event_masks *masks,
			    struct event_spec *event);
struct error *event_resolve_in_sysfs(struct pool *strings, const char *pmu, const char *terms,
				     const struct event_masks *masks, struct event_spec *event);

#endif
