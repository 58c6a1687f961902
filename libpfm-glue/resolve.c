/* Decides which source a name belongs to, and explains a name that belongs to none. */
#include <inttypes.h>

#include "libpfm-glue/names.h"

bool event_name_is_known(const char *name)
{
	struct pool strings DEINIT(pool_deinit) = {0};
	struct event_spec event;
	return alias_exists(name) || generic_find(&strings, name, &event) || pfm_knows(name) ||
	       sysfs_knows(name);
}

struct error *event_name_explain_unknown(const char *name)
{
	struct catalog catalog DEINIT(catalog_deinit) = {0};
	TRY(catalog_load(&catalog, true));
	struct text nearest DEINIT(text_deinit) = {0};
	catalog_suggest(&catalog, name, &nearest);
	if (nearest.length)
		return error_new("no event is called %s; did you mean %s? " OPHELP
				 " lists them all",
				 name, nearest.data);
	const char *cpu, *description;
	if (!catalog_cpu_type(&cpu, &description))
		return error_new("no event is called %s, and libpfm4 does not know this CPU's own "
				 "events; " OPHELP
				 " lists what there is, and cpu/event=N,umask=N/ or "
				 "rNNNN gives any other",
				 name);
	return error_new("no event is called %s on this CPU (%s); try " OPHELP " --search WORD",
			 name, cpu);
}

static struct error *refuse_masks(const struct event_spec *event, const struct event_masks *masks)
{
	if (masks->words.count && strchr(masks->words.items[0], 'S') &&
	    !masks->words.items[0][strspn(masks->words.items[0], "Sukp")])
		return error_new(":S follows a group, as in '{%s,instructions}:S'", event->name);
	if (masks->words.count)
		return error_new("'%s' is neither a number nor u, k or p, and %s has no unit masks "
				 "here",
				 masks->words.items[0], event->name);
	if (masks->number && masks->number != event->unit_mask)
		return error_new("0x%02" PRIx64
				 " is not a valid unit mask; %s takes only 0x%02" PRIx64,
				 masks->number, event->name, event->unit_mask);
	return NULL;
}

/*
 * Whether NAME:MASK is itself a common name. As cycles or instructions it always is: libpfm4 gives
 * newer Intel CPUs fixed-counter codes for those, and on an older kernel they count nothing.
 */
static bool is_masked_alias(const char *masked, const char *name, const char *mask)
{
	return alias_exists(masked) && (alias_is_basic(masked) || !pfm_has_mask(name, mask));
}

/* The common name keeps its meaning unless a mask asks for a variant that libpfm4 knows. */
static struct error *resolve_alias(struct pool *strings, const char *name,
				   const struct event_masks *masks, struct event_spec *event)
{
	if (masks->words.count == 1) {
		const char *masked = pool_format(strings, "%s:%s", name, masks->words.items[0]);
		TRY_ALLOC(masked);
		if (is_masked_alias(masked, name, masks->words.items[0]))
			return alias_encode(strings, masked, event);
	}
	struct error *error = alias_encode(strings, name, event);
	if (!error && (masks->words.count || !alias_has_usual_mask(name, masks->number)))
		error = refuse_masks(event, masks);
	if (!error || !pfm_knows(name))
		return error;
	error_free(error);
	return pfm_encode(strings, name, masks, event);
}

/* The common name that Intel's spelling, NAME.MASK, stands for, or NULL. */
static const char *undotted_alias(struct pool *strings, const char *name)
{
	const char *dot = strchr(name, '.');
	const char *masked =
		dot ? pool_format(strings, "%.*s:%s", (int)(dot - name), name, dot + 1) : NULL;
	return masked && is_masked_alias(masked, name, dot + 1) ? masked : NULL;
}

const char *event_name_find(struct pool *strings, const char *typed,
			    const struct event_masks *masks)
{
	const char *undotted = masks->words.count ? NULL : undotted_alias(strings, typed);
	return undotted ? undotted : event_name_is_known(typed) ? typed : NULL;
}

/* These fill an AUX buffer, and sysfs does not say so. */
static bool writes_trace(const struct pmu *pmu)
{
	return !strcmp(pmu->family, "arm_spe") || !strcmp(pmu->name, "cs_etm") ||
	       !strcmp(pmu->name, "intel_pt") || !strcmp(pmu->name, "intel_bts");
}

struct error *event_resolve_in_sysfs(struct pool *strings, const char *pmu, const char *terms,
				     const struct event_masks *masks, struct event_spec *event)
{
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	TRY(pmu_list_read(PMU_FOLDER, &pmus));
	TRY(sysfs_encode(&pmus, strings, pmu, terms, event));
	TRY(refuse_masks(event, masks));
	const struct pmu *owner = pmu_of_type(&pmus, event->code.type);
	if (owner && writes_trace(owner))
		return error_new("%s writes a hardware trace, which oplite does not read; use perf",
				 owner->name);
	alias_recognise(event);
	/* A device's counter may step once in a millisecond, and no timer stands in for it. */
	if (event_is_hardware(event) && !event_is_of_core(&pmus, event))
		event->min_period = 1;
	event->is_cycles &= !event->core_code_count || event->core_code_count == pmus.core_count;
	return NULL;
}

struct error *event_resolve(struct pool *strings, const char *name, const struct event_masks *masks,
			    struct event_spec *event)
{
	if (alias_exists(name))
		TRY(resolve_alias(strings, name, masks, event));
	else if (generic_find(strings, name, event))
		TRY(refuse_masks(event, masks));
	else if (pfm_knows(name))
		TRY(pfm_encode(strings, name, masks, event));
	else
		return event_resolve_in_sysfs(strings, NULL, name, masks, event);
	alias_recognise(event);
	return NULL;
}
