#include "daemon/sampling/metric_options.h"

#include "lib/base/parse.h"
#include "libpfm-glue/metric_events.h"

struct error *metric_options_set_topdown(struct metric_options *options, const char *value)
{
	int index = 0;
	if (*value)
		TRY(parse_choice(value, (const char *const[]){"sample", "read", NULL}, "method",
				 &index));
	options->wants_topdown = true;
	options->topdown_use = index ? TOPDOWN_READ : TOPDOWN_SAMPLE;
	return NULL;
}

/* Its events are auxiliary, so that every view and export still finds an ordinary profile. */
static struct error *add_topdown(const struct metric_options *options, struct event_list *events)
{
	struct pmu_list pmus DEINIT(pmu_list_deinit) = {0};
	struct topdown_plan plan DEINIT(topdown_plan_deinit) = {0};
	TRY(pmu_list_read(PMU_FOLDER, &pmus));
	struct topdown_request request = topdown_request_here(&pmus, options->topdown_use);
	request.lends_cycles = !events->events.count;
	TRY(topdown_plan(&request, &plan));
	if (request.lends_cycles && !plan.has_lent_cycles)
		TRY(event_list_add_default(events));
	size_t first = events->events.count;
	TRY(event_list_parse(events, plan.events.data, EVENT_SAMPLING));
	for (size_t i = first; i < events->events.count; i++)
		events->events.items[i].is_auxiliary =
			strcmp(events->events.items[i].name, "cycles") != 0;
	TRY_ALLOC(events->topdown = pool_intern(&events->strings, plan.formulas.data));
	return NULL;
}

struct error *metric_options_add_events(const struct metric_options *options,
					struct event_list *events)
{
	struct metric_set set DEINIT(metric_set_deinit) = {0};
	int_list indexes CLEANUP_VECTOR = {0};
	if (options->wants_topdown) {
		struct error *error = add_topdown(options, events);
		if (error)
			return as_unsupported(error_wrap(error, "--topdown"));
		TRY(metric_set_parse(&set, events->topdown));
	}
	if (options->definitions.length) {
		TRY(metric_set_parse(&set, options->definitions.data));
		TRY_ALLOC(events->metrics =
				  pool_intern(&events->strings, options->definitions.data));
	}
	return metric_events_find(events, &set, EVENT_SAMPLING, &indexes);
}
