#include "report/common/ratio_cores.h"

#include "lib/cli/cli.h"

static bool lacks_an_event(const struct profile *profile, const char *ratio, const struct cpu *cpu)
{
	profile_for_each_of_run(event, &profile->events, cpu->run) {
		if (cpu->core_kind && strcasestr(ratio, event->name) &&
		    strstr(or_empty(event->absent_on), cpu->core_kind))
			return true;
	}
	return false;
}

struct error *keep_to_common_cores(struct query *query, const struct profile *profile,
				   const char *formula)
{
	int_list *chosen = &query->spec.cpus, common CLEANUP_VECTOR = {0};
	const char *left_out = NULL;
	profile_for_each(cpu, &profile->cpus) {
		if (chosen->count && !int_list_contains(chosen, cpu->number))
			continue;
		if (lacks_an_event(profile, formula, cpu))
			left_out = cpu->core_kind;
		else if (!int_list_contains(&common, cpu->number))
			TRY(vector_push(&common, cpu->number));
	}
	if (!left_out)
		return NULL;
	/* A metric may add up the events of different kinds of core. */
	if (!common.count && formula != query->shown.ratio)
		return NULL;
	if (!common.count)
		return error_new("--ratio: none of these CPUs counted both events");
	cli_say("the %s cores are left out, as they did not count %s", left_out,
		formula == query->shown.ratio ? "both events of the ratio"
					      : "all events of the metrics");
	vector_free(chosen);
	*chosen = common;
	common.items = NULL;
	return NULL;
}
